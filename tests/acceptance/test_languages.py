"""Nearest terms in German and Chinese, at default settings. The pairs of words are model-labelled."""

import numpy as np
import pytest

RELATED = {
    (
        "german",
        "de",
    ): "krieg frieden, arzt patienten, vater sohn, computer windows, geld verdienen, liebe hass",
    ("chinese", "zh"): "君子 小人, 命令 执行, 文件 创建, 秋风 落叶, 孔子 对曰, 明月 月夜",
}


@pytest.mark.parametrize(("language", "code"), RELATED)
def test_related_words_are_among_each_others_nearest_terms(fit, corpora, language, code):
    model = fit(corpora / "languages" / f"{code}.parquet", language=language)
    terms, vectors = model.vocabulary, model.term_vectors
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
    for pair in RELATED[language, code].split(", "):
        word, related = map(terms.index, pair.split())
        cosines = vectors @ vectors[word]
        assert (cosines > cosines[related]).mean() < 0.01, pair  # chance would pass one pair in a hundred
