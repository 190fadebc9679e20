"""How well search ranks, beside stemmed BM25: `python -m benchmarks.relevance COLLECTION...`."""

import argparse
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import Stemmer
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

import lsa_dask
from lsa_dask import text
from lsa_dask.cli.terminal import show, table

DEPTH = 1000


class Task(NamedTuple):
    documents: pa.Table
    queries: list[str]
    relevant: list[set[Any]]


def judged(folder: Path) -> Task:
    """A folder with docs, queries and qrels as Parquet. Only judged queries count."""
    relevant = defaultdict(set)
    for pair in pq.read_table(folder / "qrels.parquet").to_pylist():
        relevant[pair["query_id"]].add(pair["doc_id"])
    queries = {row["id"]: row["text"] for row in pq.read_table(folder / "queries.parquet").to_pylist()}
    return Task(pq.read_table(folder / "docs.parquet"), [queries[i] for i in relevant], [*relevant.values()])


def known_items(documents: pa.Table, n: int, size: int = 3) -> Task:
    """Each query is `size` random words of one random document, which is the only answer."""
    rng, task = np.random.default_rng(0), Task(documents, [], [])
    for row in rng.permutation(len(documents)):
        words = sorted(
            set(re.findall(r"\b[a-z]{4,}\b", documents["text"][row].as_py().lower())) - ENGLISH_STOP_WORDS
        )
        if len(words) >= 2 * size:
            task.queries.append(" ".join(rng.choice(words, size, replace=False)))
            task.relevant.append({documents["id"][row].as_py()})
        if len(task.queries) == n:
            break
    return task


def ours(model: lsa_dask.Model, task: Task, mode: str, depth: int = DEPTH) -> list[list[Any]]:
    hits = model.search_batch(
        pa.table({"id": range(len(task.queries)), "text": task.queries}), n=depth, mode=mode
    )
    rankings: list[list[Any]] = [[] for _ in task.queries]
    for query, id_ in zip(hits["query_id"].to_pylist(), hits["id"].to_pylist(), strict=True):
        rankings[query].append(id_)
    return rankings


def bm25(task: Task) -> list[np.ndarray]:
    stem, split = Stemmer.Stemmer("english").stemWords, CountVectorizer(stop_words="english").build_analyzer()
    vectorizer = CountVectorizer(analyzer=lambda text: stem(split(text)), dtype=np.float64)
    matrix = vectorizer.fit_transform(task.documents["text"].to_pylist())
    lengths, df = np.asarray(matrix.sum(axis=1)).ravel(), np.bincount(matrix.indices)
    matrix.data /= matrix.data + 1.2 * (0.25 + 0.75 * lengths / lengths.mean()).repeat(np.diff(matrix.indptr))
    matrix.data *= np.log1p((len(lengths) - df + 0.5) / (df + 0.5))[matrix.indices]
    ids, postings = np.array(task.documents["id"].to_pylist()), matrix.T.tocsr()
    scores = (query @ postings for query in vectorizer.transform(task.queries))
    return [ids[row.indices[np.lexsort((row.indices, -row.data))[:DEPTH]]] for row in scores]


def precisions(ranked: Iterable[Any], relevant: set[Any]) -> np.ndarray:
    """The precision at each relevant document that was found."""
    ranks = np.flatnonzero([id_ in relevant for id_ in ranked]) + 1
    return np.arange(1, len(ranks) + 1) / ranks


def compare(model: lsa_dask.Model, task: Task) -> dict[str, float]:
    """Mean average precision, which for known items is the mean reciprocal rank."""
    methods = {"blend": ours(model, task, "blend"), "lsa": ours(model, task, "lsa"), "BM25": bm25(task)}
    return {
        name: float(
            np.mean([precisions(r, s).sum() / len(s) for r, s in zip(rankings, task.relevant, strict=True)])
        )
        for name, rankings in methods.items()
    }


def rare_words_first(model: lsa_dask.Model, documents: pa.Table, n: int) -> float:
    """The share of words whose documents fill the first ranks, of n words each with df 1, 2-5 and 6-20."""
    rng, rows = np.random.default_rng(0), defaultdict(set)
    batches = documents.to_batches(10_000)
    df: Counter[str] = Counter()
    spellings = {}
    for batch in batches:
        counts = text.count(batch["text"], model.stored.lexicon)
        df.update(dict(zip(counts.terms.to_pylist(), np.bincount(counts.indices).tolist(), strict=True)))
    bands = [
        [term for term, count in df.items() if low <= count <= high and term.isascii() and term.isalpha()]
        for low, high in ((1, 1), (2, 5), (6, 20))
    ]
    chosen = pa.array([band[i] for band in bands for i in rng.choice(len(band), n, replace=False)])
    for batch in batches:
        counts = text.count(batch["text"], model.stored.lexicon)
        for cell in np.flatnonzero(np.asarray(pc.is_in(counts.terms, chosen))[counts.indices]):
            term = counts.terms[counts.indices[cell]].as_py()
            rows[term].add(batch["id"][counts.indptr.searchsorted(cell, "right") - 1].as_py())
            spellings[term] = counts.forms[counts.indices[cell]][0]["form"].as_py()
    task = Task(documents, [spellings[term] for term in rows], [*rows.values()])
    rankings = zip(ours(model, task, "blend", 20), task.relevant, strict=True)
    return float(np.mean([set(ranked[: len(having)]) == having for ranked, having in rankings]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "collections", type=Path, nargs="+", help="judged folders, or corpora to draw queries from"
    )
    rows = []
    for path in parser.parse_args().collections:
        is_judged = (path / "qrels.parquet").exists()
        task = judged(path) if is_judged else known_items(pq.read_table(path, columns=["id", "text"]), 500)
        with tempfile.TemporaryDirectory() as folder:
            model = lsa_dask.fit(task.documents, folder)
            rare = rare_words_first(model, task.documents, 100)
            rows.append(
                [path.stem, "judged" if is_judged else "known items", *compare(model, task).values(), rare]
            )
    show(table(rows, ["collection", "queries", "blend", "lsa", "BM25", "rare words first"]))


if __name__ == "__main__":
    main()
