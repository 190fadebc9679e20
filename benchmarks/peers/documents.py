"""LSA of documents with scikit-learn."""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.peers.common import Peer


def main() -> None:
    peer = Peer(ngrams=1)
    ids, texts = peer.read()
    with peer.stage("vectorise"):
        vectorizer = TfidfVectorizer(min_df=2, dtype=np.float32, ngram_range=(1, peer.args.ngrams))
        matrix = vectorizer.fit_transform(texts)
        del texts
    with peer.stage("solve"):
        vectors = peer.svd.fit_transform(matrix)
    peer.write("documents", vectors, id=ids)
    peer.finish(vectorizer.get_feature_names_out())


if __name__ == "__main__":
    main()
