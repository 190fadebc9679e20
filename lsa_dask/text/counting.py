"""Count the terms of a batch of texts."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import Stemmer

from lsa_dask.text.lexicon import Lexicon

FORMS = pa.list_(pa.struct([("form", pa.large_string()), ("count", pa.int64())]))


@dataclass(frozen=True)
class Counts:
    indptr: np.ndarray
    indices: np.ndarray
    counts: np.ndarray
    terms: pa.Array
    forms: pa.Array | None
    dropped: dict[str, pa.Array]
    sequence: tuple[np.ndarray, np.ndarray] | None


def count(texts: pa.Array | pa.ChunkedArray, lexicon: Lexicon, ordered: bool = False) -> Counts:
    rows = []
    for text in texts.to_pylist():
        if isinstance(text, list):
            rows.append([(t["term"], t["count"]) if isinstance(t, dict) else (t, 1) for t in text])
        elif lexicon.tokenizer == "sklearn":
            rows.append([(t, 1) for t in re.findall(r"\w+", (text or "").lower())])
        else:
            text = unicodedata.normalize("NFKC", text or "").casefold()
            rows.append([(t, 1) for t in re.findall(r"[^\W_]+(?:'[^\W_]+)*", text)])
    totals = Counter(t for row in rows for t, _ in row)
    stem = Stemmer.Stemmer(lexicon.language).stemWord if lexicon.stem else str
    stop, dropped, terms, number = set(lexicon.stop_words), {}, {}, {}
    for form, n in totals.items():
        if len(form) < lexicon.min_length:
            dropped.setdefault("min_length", []).append(form)
        elif not lexicon.keep_numbers and not any(map(str.isalpha, form)):
            dropped.setdefault("numbers", []).append(form)
        elif form in stop:
            dropped.setdefault("stop_words", []).append(form)
        else:
            number[form], forms = terms.setdefault(stem(form), (len(terms), []))
            forms.append({"form": form, "count": n})
    cells, kept = [], [[(number[t], n) for t, n in row if t in number] for row in rows]
    for row in kept:
        cells.append(Counter())
        for t, n in row:
            cells[-1][t] += n
    counts = np.array([n for row in cells for n in row.values()], np.float64)
    sequence = np.cumsum([0, *map(len, kept)]), np.array([t for row in kept for t, _ in row], np.int32)
    return Counts(
        np.cumsum([0, *map(len, cells)]),
        np.array([t for row in cells for t in row], np.int32),
        counts if (counts % 1).any() else counts.astype(np.int32),
        pa.array(list(terms), pa.large_string()),
        pa.array([forms for _, forms in terms.values()], FORMS) if lexicon.stem else None,
        {reason: pa.array(forms, pa.large_string()) for reason, forms in dropped.items()},
        sequence if ordered else None,
    )
