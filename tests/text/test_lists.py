"""Word lists, phrases, n-grams and ready-made terms."""

import random
import re

import numpy as np
import pyarrow as pa
import pytest

from lsa_dask import InputError
from lsa_dask.text import count
from tests.text.reference import lexicon, rows, sequences, spellings, terms

PAIRS = pa.list_(pa.struct([("term", pa.string()), ("count", pa.float64())]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_as_people_save_them(encoding, newline):
    lines = ["RUN  # and its inflections", "# dog", "", ' "Café" ,cow;;', "fox | as in Snowball's lists"]
    files = {"stop.txt": newline.join(lines).encode(encoding)}
    assert terms("the dog running cafe\u0301 cows fox", files, stop_words="stop.txt") == ["the", "dog"]


def test_a_file_of_one_line_lists_words():
    assert terms("cat owl dog", {"stop.txt": b"dog cat\n"}, stop_words="stop.txt") == ["owl"]


@pytest.mark.parametrize(
    ("setting", "data", "message"),
    [
        ("stop_words", "a\ncafé\n".encode("cp1252"), "--stop-words f, line 2: not UTF-8"),
        ("stop_words", b"PK\x03\x04\x14\0\0\0", "not a text file"),
        ("stop_words", b"x\na b c d e f g h i", "line 2: an entry has more than 8 words"),
        ("start_words", b"# none yet\n", "--start-words f lists no words"),
        ("synonyms", b"a,b\ncar automobile", "line 2: 'car automobile' has no synonym"),
    ],
)
def test_unclear_files_are_refused(setting, data, message):
    with pytest.raises(InputError, match=message):
        lexicon({"f": data}, **{setting: "f"})


def test_stop_words():
    assert terms("the cats we've", tokenizer="sklearn", language="none", stop_words="english") == ["cats"]
    assert terms("the cats", stop_words="none") == terms("the cats", stop_words=[]) == ["the", "cat"]
    assert terms("e-mail the mail of course", stop_words=["E-Mail", "of course", "!"]) == ["the", "mail"]
    assert terms("我们 我", stop_words=["我们"]) == ["我"]


def test_a_stop_list_may_bring_in_built_in_ones():
    text, files = "the mining of der cards", {"stop.txt": b"+English\r\ncard\r\n"}
    assert terms(text, files, stop_words="stop.txt") == ["mine", "der"]  # mine is matched by spelling
    assert terms(text, stop_words=["+english", "+german", "+cards"]) == ["mine"]
    with pytest.raises(InputError, match="no built-in thai list"):
        lexicon(stop_words=["+thai"])


@pytest.mark.parametrize(
    "synonyms", [{"auto": ["bus", "car"]}, {"auto": {"car", "bus"}}, [("auto", "bus"), "bus,car"]]
)
def test_synonyms_may_be_lists_of_words(synonyms):
    assert sequences([["auto", "bus", "car"]], lexicon(synonyms=synonyms)) == [["car"] * 3]


def test_a_vocabulary_lists_its_keys():
    assert terms("cat 12 dog owl", start_words={"cat": 12, "owl": 0}) == ["cat", "owl"]


def test_start_words_beat_the_general_filters():
    start = ["Bank", "C", "1984", "IT", "New York", "absent"]
    counts = count(pa.array(["banks in C, 1984: IT in New York, new rivers"]), lexicon(start_words=start))
    assert rows(counts) == [{"bank": 1, "c": 1, "1984": 1, "it": 1, "new york": 1}]
    assert counts.dropped["start_words"].to_pylist() == ["new", "rivers"]
    assert terms("cat dog", start_words=["!"]) == []


def test_synonyms_chain_and_may_be_phrases():
    rules = lexicon(synonyms=["Automobile, auto", "auto => car", "U.S.\tUnited States", "2;two"])
    counts = count(pa.array(["automobiles, an auto, cars; the U.S. or United States 2 two"]), rules)
    assert spellings(counts) == {
        "car": {"automobiles": 1, "auto": 1, "cars": 1},
        "unit state": {"u.s": 1, "united states": 1},
        "two": {"2": 1, "two": 1},
    }
    assert terms("auto bus", synonyms={"auto": "car"}, start_words=["car"], stem=False) == ["car"]


def test_phrases():
    rules = lexicon(phrases=["Bank of America", "interest rate", "new york", "new york times", "人工智能"])
    texts = ["The bank of America's interest rates", "New York Times, new york new", "york", "学人工智能"]
    assert sequences(texts, rules) == [
        ["bank of america", "interest rate"],
        ["new york time", "new york", "new"],
        ["york"],
        ["学", "学人", "人工智能"],
    ]


def test_phrases_match_like_a_regular_expression():
    rng = random.Random(0)
    for _ in range(100):
        phrases = [" ".join(rng.choices("abc", k=rng.randint(2, 4))) for _ in range(4)]
        texts = [" ".join(rng.choices("abcd", k=rng.randrange(20))) for _ in range(4)]
        pattern = "|".join([*sorted(phrases, key=len, reverse=True), r"\w"])
        rules = lexicon(phrases=phrases, language="none", min_length=1)
        assert sequences(texts, rules) == [re.findall(pattern, text) for text in texts]


def test_stemmed_ngrams_are_readable():
    texts = pa.array(["rising rates", "", "the rises of rates", "rates", "我爱"])
    counts = count(texts, lexicon(ngrams=2))
    pair = {"rise": 1, "rate": 1, "rise rate": 1}
    assert rows(counts) == [pair, {}, pair, {"rate": 1}, {"我": 1, "爱": 1, "我爱": 1}]
    assert spellings(counts)["rise rate"] == {"rising rates": 1, "rises rates": 1}


def test_ready_made_tokens_are_never_split():
    tokens = [
        ["skipped"],
        ["Banks_NOUN", "The", "Rivers", None, "", ",", "New York", "new", "york"],
        None,
        [],
    ]
    found = sequences(pa.array(tokens)[1:], lexicon(phrases=["new york"]))
    assert found == [["banks_noun", "river", "new york", "new york"], [], []]
    assert sequences([["A", "b-C", "a"]], lexicon(language="none", min_length=1)) == [["a", "b-c", "a"]]
    assert sequences([["C++", "C"]], lexicon(start_words=["c++"])) == [["c++"]]


def test_counts_keep_their_terms():
    table = [[("The", 2), ("7", 1), ("the", 3), ("The", 4), ("cats", 0), (None, 1), ("x", None)], None]
    counts = count(pa.array(table, PAIRS), lexicon(counts=True))
    assert rows(counts) == [{"The": 6, "7": 1, "the": 3}, {}]
    assert counts.counts.dtype == np.int32 and counts.forms is None and not counts.dropped
    assert rows(count(pa.array(table, PAIRS), lexicon(counts=True, stop_words=["THE"]))) == [{"7": 1}, {}]
    merged = count(
        pa.array([[("Auto", 2), ("car", 1), ("Bus", 1)]], PAIRS), lexicon(counts=True, synonyms=["auto,car"])
    )
    assert spellings(merged) == {"car": {"Auto": 2, "car": 1}, "Bus": {"Bus": 1}}


@pytest.mark.parametrize("value", [0.25, 2.0**31])
def test_counts_that_int32_cannot_hold(value):
    assert rows(count(pa.array([[("a", value), ("a", value)]], PAIRS), lexicon(counts=True))) == [
        {"a": 2 * value}
    ]


def test_counts_meet_a_text_model_on_its_terms():
    assert rows(count(pa.array([[("Cats", 2), ("cat", 1), ("the", 5)]], PAIRS), lexicon())) == [{"cat": 3}]
