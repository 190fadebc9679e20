"""The dictionary against Python's, and stemming against PyStemmer's own interface."""

import random
import sys

import numpy as np
import pytest
import Stemmer
from hypothesis import given, settings
from hypothesis import strategies as st

from lsa_dask import arrays
from lsa_dask.text import stemming
from lsa_dask.text.dictionary import Dictionary, encode
from lsa_dask.text.languages import STEMMED, stop_list

BYTES = st.lists(st.sampled_from([b"\0", b"a", b"\xff", b"12345678"]), max_size=14).map(b"".join)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(known=st.lists(BYTES, unique=True), others=st.lists(BYTES))
def test_strings_are_found_as_in_a_dict(known, others):
    numbers, wanted = {value: number for number, value in enumerate(known)}, others + known
    found = Dictionary.of(known).find(arrays.from_bytes([b"skipped", *wanted])[1:])
    assert found.tolist() == [numbers.get(value, -1) for value in wanted]


def test_a_growing_dictionary_tells_apart_strings_that_differ_in_one_byte():
    values = [b"x" * at + b"y" + b"x" * (size - at) for size in range(90) for at in range(size + 1)]
    numbers, distinct = encode(arrays.from_bytes(values * 2), expected=0)
    assert numbers.tolist() == [*range(len(values))] * 2
    assert arrays.to_bytes(distinct) == values


@pytest.mark.parametrize("exported", [True, False])
def test_stems_are_pystemmers(exported, monkeypatch):
    if not exported:
        monkeypatch.setattr(stemming, "_libstemmer", lambda: None)
    rng = random.Random(0)
    for language in STEMMED:
        parts = [*stop_list(language), "", "ing", "'s", "é"]
        words = ["".join(rng.choices(parts, k=rng.randint(1, 3))) for _ in range(300)]
        chosen = np.arange(len(words)) % 5 > 0
        stems = Stemmer.Stemmer(language).stemWords(words)
        expected = [stems[i] if chosen[i] and stems[i] else word for i, word in enumerate(words)]
        assert stemming.stem(arrays.from_strings(["x", *words])[1:], chosen, language).to_pylist() == expected


def test_a_stem_may_be_longer_than_its_word():
    longer = Stemmer.Stemmer("estonian").stemWord("keed")
    assert len(longer) > 4
    assert (
        stemming.stem(arrays.from_strings(["keed"] * 9), np.ones(9, bool), "estonian").to_pylist()
        == [longer] * 9
    )


@pytest.mark.skipif(sys.platform == "win32", reason="extensions export nothing there")
def test_stemming_needs_no_gil():
    assert stemming._libstemmer() is not None
