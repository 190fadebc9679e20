"""LSA of sentences with sentencex and scikit-learn, and each whole document folded in."""

import numpy as np
import sentencex
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.peers.common import Peer


def main() -> None:
    peer = Peer()
    ids, texts = peer.read()
    with peer.stage("split"):
        found = [
            (row, number, part["start_index"], part["end_index"], part["text"])
            for row, text in enumerate(texts)
            for number, part in enumerate(
                part for part in sentencex.get_sentence_boundaries("en", text) if part["text"].strip()
            )
        ]
        rows, numbers, starts, ends, sentences = map(list, zip(*found, strict=True))
        del found
    with peer.stage("vectorise"):
        vectorizer = TfidfVectorizer(min_df=2, dtype=np.float32)
        matrix = vectorizer.fit_transform(sentences)
        del sentences
    with peer.stage("solve"):
        vectors = peer.svd.fit_transform(matrix)
    peer.write("documents", vectors, id=ids.take(rows), sentence=numbers, start=starts, end=ends)
    with peer.stage("fold in"):
        vectors = peer.svd.transform(vectorizer.transform(texts))
    peer.write("source_documents", vectors, id=ids)
    peer.finish(vectorizer.get_feature_names_out())


if __name__ == "__main__":
    main()
