"""Finds the term that a user typed, and ranks a model's terms."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lsa_dask import arrays, text
from lsa_dask.analysis.retrieval import search, words
from lsa_dask.analysis.retrieval.collection import Collection
from lsa_dask.analysis.retrieval.ranking import Candidates, Queries, Ranking, merge, rank, shelved
from lsa_dask.analysis.retrieval.search import Hit
from lsa_dask.analysis.retrieval.shelf import Shelf
from lsa_dask.analysis.retrieval.words import TermPart
from lsa_dask.errors import InputError
from lsa_dask.matrix.frame import Frame, unit
from lsa_dask.matrix.keys import Keys, partitions_of
from lsa_dask.matrix.projection import TermSpace
from lsa_dask.matrix.tally import inverse
from lsa_dask.runtime import task, tree
from lsa_dask.storage import read_table

# A term's row among all terms is its partition's number times this, plus its row there.
_PARTITION = 1 << 32


class Term(NamedTuple):
    """One of a model's terms. `axes` is its row of T, and `mean` its part of μ."""

    key: Keys
    row: int
    axes: np.ndarray
    mean: float


def look_up(collection: Collection, typed: str) -> Term:
    """As a ready-made token, or else as the text of one word, phrase or n-gram."""
    model, texts = collection.model, arrays.from_strings([typed.strip()])
    token = pa.ListArray.from_arrays(arrays.to_arrow(np.array([0, 1], np.int32)), texts)
    as_token, as_text = text.count(token, model.lexicon), text.count(texts, model.lexicon)
    candidates, keys = [words.bags_of(as_token).keys], words.bags_of(as_text).keys
    # Only the longest n-gram can stand for all of the text.
    sizes = arrays.numbers(pc.count_substring(keys.strings, " ")) * (model.settings.ngrams > 1)
    if len(longest := np.flatnonzero(sizes == sizes.max(initial=0))) == 1:
        candidates.append(keys.take(longest))
    parts = words.term_parts(collection)
    nodes = [
        task(_read_term, collection.shelf, parts[number], model.frame, key)
        for key in candidates
        for number in partitions_of(key.hashes, len(parts))
    ]
    term = next(filter(None, collection.runtime.compute(nodes)), None)
    if term and term.axes.any():
        return term
    if term:
        cause = "has no weight in the model's dimensions. Choose another term"
    elif len(longest) > 1:
        cause = "is several terms. Give one, or use `search`"
    elif len(longest):
        cause = (
            "is not among the model's terms: no document has it, or a filter such as --min-df dropped it. "
            "`search` finds words that are too rare to be terms"
        )
    else:
        cause = f"is not among the model's terms ({search.dropped_words(as_text)}). Choose another"
    raise InputError(f"{typed!r} {cause}.")


def rank_terms(
    collection: Collection, queries: Queries, n: int, floor: int, barred: int, within: Keys | None
) -> list[Hit]:
    """By reconstruction if the keys `within` a document are given, and otherwise by cosine."""
    shelf, parts, frame = collection.shelf, words.term_parts(collection), collection.model.frame
    scans = [task(_scan_terms, shelf, p, frame, queries, n, floor, barred, within is not None) for p in parts]
    [ranking] = collection.runtime.compute([tree(partial(merge, n), scans)])
    _, _, rows, scores = ranking.found()
    numbers = rows // _PARTITION
    nodes = [task(_describe, shelf, parts[i], rows[numbers == i], within) for i in set(numbers.tolist())]
    found = {row: record for some in collection.runtime.compute(nodes) for row, record in some.items()}
    return [
        {"term": found[row]["term"], "score": score} | found[row]
        for row, score in zip(rows.tolist(), search.plain_scores(scores), strict=True)
    ]


def _columns(shelf: Shelf, part: TermPart) -> pa.Table:
    return shelf.get(part.files, read_table, part.files[0], ["term", "df"])


def _means(shelf: Shelf, part: TermPart, frame: Frame, rows: np.ndarray) -> np.ndarray:
    """Those terms' part of μ."""
    if frame.offset is None:
        return np.zeros(len(rows), np.float32)
    return shelf.get(part.files, _read_means, part)[rows]


def _read_means(part: TermPart) -> np.ndarray:
    state = read_table(part.files[1], ["row", "mean"])
    return arrays.numbers(state["mean"])[inverse(arrays.numbers(state["row"]))].astype(np.float32)


def _axes(space: TermSpace, frame: Frame, rows: np.ndarray | slice) -> np.ndarray:
    return frame.read_terms(space.vectors[rows], None if space.lengths is None else space.lengths[rows])


def _read_term(shelf: Shelf, part: TermPart, frame: Frame, key: Keys) -> Term | None:
    space = part.space(shelf)
    if not len(rows := space.rows[space.keys.find(key)[1]]):
        return None
    mean = float(_means(shelf, part, frame, rows)[0])
    return Term(key, part.number * _PARTITION + int(rows[0]), _axes(space, frame, rows)[0], mean)


def _candidates(shelf: Shelf, part: TermPart, frame: Frame, floor: int, reconstruct: bool) -> Candidates:
    """The terms in at least `floor` documents, which come first in their file."""
    n = np.count_nonzero(arrays.numbers(_columns(shelf, part)["df"]) >= floor)
    axes = _axes(part.space(shelf), frame, slice(n))
    if reconstruct:
        return Candidates.of(
            np.column_stack([axes, _means(shelf, part, frame, np.arange(n))]), np.ones(n, bool)
        )
    vectors, lengths = unit(axes * frame.sigma.astype(np.float32))
    return Candidates.of(vectors, lengths > 0)


def _scan_terms(
    shelf: Shelf,
    part: TermPart,
    frame: Frame,
    queries: Queries,
    n: int,
    floor: int,
    barred: int,
    reconstruct: bool,
) -> Ranking:
    found = shelved(
        shelf, (part.files, floor, reconstruct), _candidates, shelf, part, frame, floor, reconstruct
    )
    first = part.number * _PARTITION
    return rank(queries, [found], min(n, len(found.vectors)), first, [np.array([barred - first])])


def _describe(shelf: Shelf, part: TermPart, rows: np.ndarray, within: Keys | None) -> dict[int, Hit]:
    own = rows % _PARTITION
    table = _columns(shelf, part).take(arrays.to_arrow(own))
    if within is not None:
        space = part.space(shelf)
        contained = np.isin(own, space.rows[space.keys.find(within)[1]])
        table = table.add_column(1, "contains", arrays.to_arrow(contained))
    return dict(zip(rows.tolist(), table.to_pylist(), strict=True))
