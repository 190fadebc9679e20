"""Term vectors from the positive PMI of a sliding window, with SciPy and scikit-learn; documents fold in."""

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.peers.common import Peer


def cooccurrences(sequences: list[np.ndarray], n_terms: int, window: int) -> sparse.csr_array:
    terms = np.concatenate(sequences)
    owners = np.repeat(np.arange(len(sequences), dtype=np.int32), [len(s) for s in sequences])
    counts = sparse.csr_array((n_terms, n_terms))
    for gap in range(1, window + 1):
        together = owners[:-gap] == owners[gap:]
        pairs = terms[:-gap][together], terms[gap:][together]
        counts += sparse.csr_array((np.ones(len(pairs[0])), pairs), shape=counts.shape)
    return counts + counts.T


def positive_pmi(counts: sparse.csr_array) -> sparse.csr_array:
    totals, cells = counts.sum(axis=1), counts.tocoo()
    cells.data = np.log(cells.data * totals.sum() / (totals[cells.row] * totals[cells.col])).clip(0)
    cells.eliminate_zeros()
    return cells.tocsr().astype(np.float32)


def main() -> None:
    peer = Peer(window=5)
    ids, texts = peer.read()
    with peer.stage("vectorise"):
        tokens = list(map(TfidfVectorizer().build_analyzer(), texts))
        vectorizer = TfidfVectorizer(min_df=2, dtype=np.float32, analyzer=iter)
        matrix = vectorizer.fit_transform(tokens)
    with peer.stage("count pairs"):
        known = vectorizer.vocabulary_
        sequences = [np.array([known[t] for t in text if t in known], np.int32) for text in tokens]
        del texts, tokens
        weights = positive_pmi(cooccurrences(sequences, len(known), peer.args.window))
    with peer.stage("solve"):
        vectors = peer.svd.fit(weights).transform(matrix)
    peer.write("documents", vectors, id=ids)
    peer.finish(vectorizer.get_feature_names_out())


if __name__ == "__main__":
    main()
