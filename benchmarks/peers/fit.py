"""Fits: scikit-learn's vectoriser, then one of the solvers, then Parquet files of documents and terms."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer

from benchmarks import tables
from benchmarks.call import Stages, timed
from benchmarks.peers.common import Told, write
from benchmarks.peers.solvers import Factors, factor, preload

stage = Stages()


def _vectorizer(**options: Any) -> TfidfVectorizer:
    return TfidfVectorizer(min_df=2, dtype=np.float32, **options)


def _ids(source: str) -> Any:
    return tables.read(source, "id")["id"]


def _finish(found: Factors, output: str, terms: Any, **rows: Any) -> Told:
    with stage("write"):
        write(output, "documents", **rows, vector=found.vectors)
        write(output, "terms", term=terms, vector=found.axes * found.values)
    return {"spectrum": {"singular_values": found.values.tolist()}, "timings": stage}


def documents(source: str, output: str, k: int, solver: str, ngrams: int = 1, center: int = 0) -> Told:
    with stage("vectorise"):
        vectorizer = _vectorizer(ngram_range=(1, ngrams))
        matrix = vectorizer.fit_transform(tables.stream(source))
    with stage("solve"):
        found = factor(matrix, k, solver, bool(center))
    return _finish(found, output, vectorizer.get_feature_names_out(), id=_ids(source))


def files(source: str, output: str, k: int, solver: str) -> Told:
    with stage("vectorise"):
        paths = sorted(map(str, Path(source).rglob("*.txt")))
        vectorizer = _vectorizer(input="filename")
        matrix = vectorizer.fit_transform(paths)
    with stage("solve"):
        found = factor(matrix, k, solver)
    return _finish(found, output, vectorizer.get_feature_names_out(), id=paths)


def counts(source: str, output: str, k: int, solver: str) -> Told:
    with stage("vectorise"):
        table = tables.read(source, "id", "term", "count")
        ids, terms = (table[name].dictionary_encode().combine_chunks() for name in ("id", "term"))
        cells = ids.indices.to_numpy(), terms.indices.to_numpy()
        matrix = sparse.csr_array((table["count"].to_numpy(), cells), dtype=np.float32)
        del table, cells
        kept = np.bincount(matrix.indices) >= 2
        matrix = TfidfTransformer().fit_transform(matrix[:, kept])
    with stage("solve"):
        found = factor(matrix, k, solver)
    return _finish(found, output, terms.dictionary.filter(kept), id=ids.dictionary)


def sentences(source: str, output: str, k: int, solver: str) -> Told:
    """The peers have no splitter. Borrowing ours gives both sides the same matrix."""
    from lsa_dask.text.splitting import sentences as split

    with stage("split"):
        table = tables.read(source, "id", "text")
        rows = split(table["text"], "english")
    with stage("vectorise"):
        vectorizer = _vectorizer()
        matrix = vectorizer.fit_transform(rows["text"].to_pylist())
    with stage("solve"):
        found = factor(matrix, k, solver)
    with stage("fold in"):
        whole = vectorizer.transform(table["text"].to_pylist()) @ found.axes
        write(output, "source_documents", id=table["id"], vector=whole)
    places = {name: rows[name] for name in ("sentence", "start", "end")}
    return _finish(
        found, output, vectorizer.get_feature_names_out(), id=table["id"].take(rows["row"]), **places
    )


def window(source: str, output: str, k: int, solver: str, width: int) -> Told:
    """Term vectors from the positive PMI of a sliding window; documents fold in."""
    with stage("vectorise"):
        tokens = list(map(TfidfVectorizer().build_analyzer(), tables.stream(source)))
        vectorizer = _vectorizer(analyzer=iter)
        matrix = vectorizer.fit_transform(tokens)
    with stage("count pairs"):
        known = vectorizer.vocabulary_
        sequences = [np.array([known[t] for t in text if t in known], np.int32) for text in tokens]
        del tokens
        weights = _positive_pmi(_cooccurrences(sequences, len(known), width))
    with stage("solve"):
        found = factor(weights, k, solver)
        found = found._replace(vectors=matrix @ found.axes)
    return _finish(found, output, vectorizer.get_feature_names_out(), id=_ids(source))


def _cooccurrences(sequences: list[np.ndarray], n_terms: int, width: int) -> sparse.csr_array:
    terms = np.concatenate(sequences)
    owners = np.repeat(np.arange(len(sequences), dtype=np.int32), [len(s) for s in sequences])
    total = sparse.csr_array((n_terms, n_terms))
    for gap in range(1, width + 1):
        together = owners[:-gap] == owners[gap:]
        pairs = terms[:-gap][together], terms[gap:][together]
        total += sparse.csr_array((np.ones(len(pairs[0])), pairs), shape=total.shape)
    return total + total.T


def _positive_pmi(pairs: sparse.csr_array) -> sparse.csr_array:
    totals, cells = pairs.sum(axis=1), pairs.tocoo()
    cells.data = np.log(cells.data * totals.sum() / (totals[cells.row] * totals[cells.col])).clip(0)
    cells.eliminate_zeros()
    return cells.tocsr().astype(np.float32)


def truncated_svd(matrix: str, k: int, solver: str) -> Told:
    preload(solver)
    seconds, found = timed(lambda loaded: factor(loaded, k, solver), sparse.load_npz(matrix))
    return {"seconds": seconds, "spectrum": {"singular_values": found.values.tolist()}}


def lsa(source: str, k: int, solver: str) -> Told:
    preload(solver)
    seconds, found = timed(
        lambda texts: factor(_vectorizer().fit_transform(texts), k, solver), tables.texts(source)
    )
    return {"seconds": seconds, "spectrum": {"singular_values": found.values.tolist()}}
