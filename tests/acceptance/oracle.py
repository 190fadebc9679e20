"""LSA as docs/mathematics.md defines it, in dense NumPy. It shares no code with the product.

Texts are lower-case words between spaces, none of which is a stop word or has a stem.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

DEFAULTS = {
    "min_df": 2,
    "local_weight": "log",
    "global_weight": "entropy",
    "normalize": "l2",
    "scaling": "sigma",
    "resolution": "high",
    "center": False,
}
PRESETS = {
    "default": {},
    "sklearn": {"min_df": 1, "local_weight": "count", "global_weight": "smooth-idf"},
    "sas": {"min_df": 4, "normalize": "none", "scaling": "unit", "resolution": "low"},
    "raw": {"min_df": 1, "local_weight": "count", "global_weight": "none", "normalize": "none"},
}
LOCAL_WEIGHTS = {
    "count": lambda f: f,
    "binary": lambda f: (f > 0) * 1.0,
    "log": lambda f: np.log2(1 + f),
    "sublinear": lambda f: (f > 0) * (1 + np.log(np.maximum(f, 1))),
}
GLOBAL_WEIGHTS = ("none", "idf", "smooth-idf", "entropy", "mutual-information")


def global_weights(name, counts, labels):
    used = counts.any(axis=1)
    n, df = used.sum(), (counts > 0).sum(axis=0)
    if name == "none":
        return np.ones(counts.shape[1])
    if name == "idf":
        return np.log2(n / df) + 1
    if name == "smooth-idf":
        return np.log((1 + len(counts)) / (1 + df)) + 1
    if name == "entropy":
        p = counts / counts.sum(axis=0)
        spread = (p * np.log(np.where(p > 0, p, 1))).sum(axis=0)
        return np.round(1 + spread / np.log(n), 12) if n > 1 else np.ones(counts.shape[1])
    classes = [used & (np.array(labels) == label) for label in set(np.array(labels)[used])]
    lifts = [((counts[c] > 0).sum(axis=0) / n) / (df / n * c.sum() / n) for c in classes]
    return np.log(np.max(lifts, axis=0))


def scaled(vectors, values, scaling):
    if scaling == "none":
        return vectors / values
    if scaling == "unit":
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors / np.where(lengths > 0, lengths, 1)
    return vectors


class Spectrum(NamedTuple):
    values: np.ndarray
    variance_ratios: np.ndarray
    # The distance from each value to its nearest neighbour, as a share of itself.
    gaps: np.ndarray
    gap_after_last: float


class Oracle:
    def __init__(self, texts, k, labels=None, preset="default", **settings):
        self.settings = s = DEFAULTS | PRESETS[preset] | settings
        df = Counter(word for text in texts for word in set(text.split()))
        self.terms = sorted(word for word, n in df.items() if s["min_df"] <= n <= s.get("max_df", len(texts)))
        self.counts = self.count(texts)
        self.weights = global_weights(s["global_weight"], self.counts, labels)
        used = self.counts.any(axis=1)
        self.pivot = np.linalg.norm(self.weigh(self.counts), axis=1)[used].mean()
        self.mean = self.normalise(self.counts)[used].mean(axis=0) if s["center"] else 0

        matrix = self.rows(self.counts)
        _, values, axes = np.linalg.svd(matrix, full_matrices=False)
        k = min(k, (values > 1e-9 * max(values[0], 1)).sum())
        limit = {"low": 2 / 3, "medium": 5 / 6, "high": np.inf}[s["resolution"]]
        shares = np.cumsum(values[:k] ** 2) / (values[:k] ** 2).sum()
        k = min(k, max(2, (shares <= limit).sum()))

        steps = -np.diff([np.inf, *values, 0])
        gaps = np.minimum(steps[:k], steps[1 : k + 1]) / values[:k]
        ratios = values[:k] ** 2 / (matrix**2).sum()
        self.spectrum = Spectrum(values[:k], ratios, gaps, steps[k] / values[k - 1])
        leading = np.argmax(np.abs(axes[:k]) >= (1 - 1e-9) * np.abs(axes[:k]).max(axis=1)[:, None], axis=1)
        self.axes = axes[:k].T * np.sign(axes[np.arange(k), leading])

    def count(self, texts):
        return np.array(
            [[words[t] for t in self.terms] for words in (Counter(x.split()) for x in texts)], float
        )

    def weigh(self, counts):
        return LOCAL_WEIGHTS[self.settings["local_weight"]](counts) * self.weights

    def normalise(self, counts):
        rows = self.weigh(counts)
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        by = {"none": 1, "l2": lengths, "pivoted": 0.7 * lengths + 0.3 * self.pivot}[
            self.settings["normalize"]
        ]
        return rows / np.where(by > 0, by, 1)

    def rows(self, counts):
        return self.normalise(counts) - counts.any(axis=1, keepdims=True) * self.mean

    def document_vectors(self, texts, scaling=None):
        vectors = self.rows(self.count(texts)) @ self.axes
        return scaled(vectors, self.spectrum.values, scaling or self.settings["scaling"])

    def term_vectors(self, scaling=None):
        values = self.spectrum.values
        return scaled(self.axes * values, values, scaling or self.settings["scaling"])
