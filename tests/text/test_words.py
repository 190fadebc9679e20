"""Token rules, languages and filters, by example."""

import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import Stemmer
from sklearn.feature_extraction.text import CountVectorizer

from lsa_dask import InputError
from lsa_dask.text import Lexicon, count
from lsa_dask.text.forms import MAX_TOKEN
from lsa_dask.text.languages import STEMMED, language_name, stop_list
from tests.text.reference import lexicon, rows, spellings, terms

RAW = {"language": "none", "min_length": 1, "keep_numbers": True}
SKLEARN = {"tokenizer": "sklearn", "language": "none", "keep_numbers": True}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The U.S. and AT&T didn't pay 1,750,000.", "the u.s and at&t didn't pay 1,750,000"),
        (
            "didn’t 'quoted' well-known snake_case end.Start 3.14",
            "didn't quoted well known snake case end start 3.14",
        ),
        ("caf\u00e9 cafe\u0301 CAFÉ", "café café café"),
        ("Straße ﬁn ＡＴ＆Ｔ CO₂ Windows™ İzmir", "strasse fin at&t co2 windows izmir"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("«Привет», МИР—т.е. ΟΔΟΣ οδος", "привет мир т.е οδοσ οδοσ"),
        ("hy\u00adphen zero\u200bwidth ❤️ 1️⃣ no\u00a0break", "hyphen zero width 1 no break"),
        ("한국어 \u1112\u1161\u11ab", "한국어 한"),
        ("我爱猫iPhone手机", "我 我爱 爱 爱猫 猫 iphone 手 手机 机"),
        ("ｶﾞｲﾄﾞ ガイド 食べる", "ガイ イド ガイ イド 食 食べ べる"),
        ("ภาษาไทย", "ภาษา ษาไท ไทย"),
    ],
)
def test_token_rules(text, expected):
    assert terms(text, **RAW) == expected.split()


@pytest.mark.parametrize(
    ("word", "text"),
    [
        ("猫", "我爱猫"),
        ("猫", "我 爱 猫"),
        ("東京", "私は東京に住んでいます"),
        ("แมว", "ฉันรักแมวมาก"),
        ("ພາສາ", "ຂ້ອຍຮຽນພາສາລາວ"),
        ("ខ្មែរ", "ខ្ញុំរៀនភាសាខ្មែរ"),
        ("မြန်မာ", "ကျွန်တော်မြန်မာစာသင်တယ်"),
        ("물", "물 한 잔"),
    ],
)
def test_a_word_is_found_in_its_sentence_by_default(word, text):
    assert set() < set(terms(word)) < set(terms(text))


def test_defaults_stem_and_report_what_they_drop():
    text = "The banks' bank, a Bank’s banking: it's not 42, mining 0x3fe"
    counts = count(pa.array([text, None, "", "of the"]), lexicon())
    assert rows(counts) == [{"bank": 4, "not": 1, "mine": 1, "0x3fe": 1}, {}, {}, {}]
    assert spellings(counts)["bank"] == {"banks": 1, "bank": 2, "banking": 1}
    dropped = {reason: sorted(forms.to_pylist()) for reason, forms in counts.dropped.items()}
    assert dropped == {"min_length": ["a"], "numbers": ["42"], "stop_words": ["it", "of", "the"]}
    assert (counts.indptr.dtype, counts.indices.dtype, counts.counts.dtype) == (np.int64, np.int32, np.int32)


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("de", "Die Häuser und das Haus, nicht daß", "haus haus nicht"),
        ("French", "L’homme qu'il n'aime pas, les hommes", "homm aim pas homm"),
        ("it-IT", "dell'acqua non è acqua", "acqua non acqua"),
        ("rus", "Книги и книга не", "книг книг не"),
        ("tr", "IRMAK ırmak İSTANBUL istanbul", "ırmak ırmak istanbul istanbul"),
        ("zh", "猫 的 狗", "猫 狗"),
    ],
)
def test_languages(language, text, expected):
    assert terms(text, language=language) == expected.split()


def test_every_snowball_language_is_offered():
    assert set(STEMMED) <= set(Stemmer.algorithms())
    assert {"dutch_porter", "porter"} >= set(Stemmer.algorithms()) - set(STEMMED)
    for name, codes in STEMMED.items():
        assert {language_name(code) for code in codes.split()} == {name}
        assert terms(" ".join(stop_list(name)), language=name) == []
    with pytest.raises(InputError, match=r"klingon.*english"):
        lexicon(language="klingon")


def test_stop_lists_keep_negations():
    negations = {
        "en": "no not nor never don't",
        "es": "no ni nunca sin",
        "de": "nicht kein nie",
        "pl": "nie bez",
    }
    for language, words in negations.items():
        assert terms(words, language=language, stem=False) == words.split()


@pytest.mark.parametrize("settings", [{}, SKLEARN])
def test_overlong_tokens_are_reported(settings):
    limit, over = "q" * MAX_TOKEN, "q" * (MAX_TOKEN + 1)
    for texts in ([f"{limit} {over} {over * 50} ok"], [[limit, over, over * 50, "ok"]]):
        counts = count(pa.array(texts), lexicon(**settings))
        assert rows(counts) == [{limit: 1, "ok": 1}]
        assert len(counts.dropped["too_long"]) == 2


def test_a_200_mb_document():
    line, times = b"Rivers flood the banks, and banks lend money. ", 4_400_000
    buffers = [None, pa.py_buffer(np.array([0, len(line) * times])), pa.py_buffer(line * times)]
    (row,) = rows(count(pa.Array.from_buffers(pa.large_string(), 1, buffers), lexicon()))
    assert row == dict.fromkeys(["river", "flood", "lend", "money"], times) | {"bank": 2 * times}


@pytest.mark.parametrize("ngrams", [1, 3])
@pytest.mark.parametrize("name", ["newsgroups", "languages/de", "languages/zh"])
def test_equals_scikit_learn(corpora, name, ngrams):
    texts = pq.read_table(corpora / f"{name}.parquet")["text"][: 2000 // ngrams]
    vectorizer = CountVectorizer(ngram_range=(1, ngrams))
    expected = vectorizer.fit_transform(texts.to_pylist())
    counts = count(texts, lexicon(**SKLEARN, ngrams=ngrams))
    assert sorted(counts.terms.to_pylist()) == vectorizer.get_feature_names_out().tolist()
    columns = np.array([vectorizer.vocabulary_[term] for term in counts.terms.to_pylist()])
    found = type(expected)((counts.counts, columns[counts.indices], counts.indptr), expected.shape)
    assert (found != expected).nnz == 0 and counts.forms is None


def test_sharding_and_threads_change_nothing(corpora):
    texts = pq.read_table(corpora / "newsgroups.parquet")["text"][:300]
    rules = lexicon(ngrams=2, phrases=["new york"], synonyms={"auto": "car"})
    with ThreadPoolExecutor(4) as pool:
        parts = pool.map(lambda at: rows(count(texts[at : at + 7], rules)), range(0, len(texts), 7))
    assert [row for part in parts for row in part] == rows(count(texts, rules))


def test_any_arrow_strings():
    for kind in (pa.string(), pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())):
        assert rows(count(pa.chunked_array([["cat"], [], [None]], kind), lexicon())) == [{"cat": 1}, {}]
    for kind in (pa.large_string(), pa.list_(pa.string())):
        assert rows(count(pa.chunked_array([], kind), lexicon(ngrams=2), ordered=True)) == []
    assert rows(count(pa.nulls(2), lexicon())) == [{}, {}]


def test_a_lexicon_survives_storage():
    rules = lexicon(language="de", synonyms=["auto, wagen"], phrases=["rotes kreuz"], start_words=["auto"])
    assert (
        Lexicon.from_json(json.loads(json.dumps(rules.to_json())))
        == pickle.loads(pickle.dumps(rules))
        == rules
    )


def test_pandas_is_not_imported():
    script = """
import sys
from lsa_dask import Settings
from lsa_dask import arrays
from lsa_dask.text import Lexicon, count, sentences
lexicon = Lexicon.from_settings(Settings(ngrams=2, phrases=["b c"], synonyms=["aa, dd"]), None)
count(sentences(arrays.from_strings(["Aa's b c é. Dd ee."]), "en")["text"], lexicon, ordered=True)
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
