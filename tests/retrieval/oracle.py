"""The documented scores, from dense matrices in double precision."""

from collections import Counter

import numpy as np
import pytest

PLAIN = {"language": "none", "tol": 1e-7}


def make_texts(n, seed):
    """Five subjects that share some words, and a word of its own in every tenth text."""
    rng = np.random.default_rng(seed)
    texts = []
    for i in range(n):
        words = (rng.zipf(1.4, rng.integers(4, 30)) + 25 * rng.integers(5)) % 150
        texts.append(" ".join([f"w{word}" for word in words] + [f"only{seed}x{i}"] * (i % 10 == 3)))
    return texts


def unit(rows):
    lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)


class Oracle:
    """A space fitted to `texts`, searched together with `added`."""

    def __init__(self, texts, k, added=(), center=False):
        self.words = sorted({word for text in [*texts, *added] for word in text.split()})
        self.counts = np.array([self.count(text) for text in [*texts, *added]])
        fitted = self.counts[: len(texts)]
        self.df = (fitted > 0).sum(0)
        shares = fitted / np.maximum(fitted.sum(0), 1)
        entropy = (shares * np.log(np.where(shares > 0, shares, 1))).sum(0)
        self.weights = (1 + entropy / np.log(len(texts))) * (self.df >= 2)
        self.rows = self.weigh(self.counts)
        self.mean = self.rows[: len(texts)].mean(0) * center
        _, sigma, axes = np.linalg.svd(self.rows[: len(texts)] - self.mean, full_matrices=False)
        self.sigma, self.axes = sigma[:k], axes[:k].T
        self.vectors = (self.rows - self.mean) @ self.axes
        self.reconstruction = self.vectors @ self.axes.T + self.mean

    def count(self, text):
        found = Counter(text.split())
        return np.array([found[word] for word in self.words], float)

    def weigh(self, counts):
        return unit(np.log2(1 + counts) * self.weights)

    def cosines(self, query):
        return unit(self.vectors) @ unit((self.weigh(self.count(query)) - self.mean) @ self.axes)

    def blend(self, query, own=None):
        df = (self.counts > 0).sum(0) - (0 if own is None else self.counts[own] > 0)
        idf = np.log(1 + (len(self.counts) - df + 0.5) / (df + 0.5)) * (df > 0)
        u, lengths = np.log2(1 + self.count(query)) * idf, self.counts.sum(1, keepdims=True)
        saturated = self.counts / (self.counts + 1.2 * (0.25 + 0.75 * lengths / lengths.mean()))
        saturated = (2.2 * saturated + (self.counts > 0)) / 3.2
        c = np.linalg.norm(u @ self.axes) / np.linalg.norm(u)
        return c * self.cosines(query) + (1 - c) * saturated @ u / u.sum()


def assert_top(hits, scores, n, key="id"):
    """The hits have their true scores, and those are the n best. Near-ties may come in either order."""
    scores = scores if isinstance(scores, dict) else dict(enumerate(scores))
    found = [hit["score"] for hit in hits]
    assert len({hit[key] for hit in hits}) == len(hits)
    assert found == pytest.approx([scores[hit[key]] for hit in hits], abs=2e-4)
    assert found == pytest.approx(sorted(scores.values(), reverse=True)[:n], abs=2e-4)
