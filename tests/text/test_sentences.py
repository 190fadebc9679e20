"""Sentence splitting."""

import json
import sys

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lsa_dask import InputError
from lsa_dask.text import cuts, sentences, splitting


def split(texts, language="english"):
    """Each text's sentences, after checking their numbers and offsets, and that nothing is lost."""
    found = [[] for _ in texts]
    for row in sentences(pa.array(texts, pa.large_string()), language).to_pylist():
        assert (texts[row["row"]] or "")[row["start"] : row["end"]] == row["text"] == row["text"].strip()
        assert row["sentence"] == len(found[row["row"]])
        found[row["row"]].append(row["text"])
    assert ["".join("".join(parts).split()) for parts in found] == ["".join((t or "").split()) for t in texts]
    return found


def test_golden_rules(corpora):
    lines = (corpora / "sentences" / "golden_rules_en.jsonl").read_text(encoding="utf-8").splitlines()
    rules = [json.loads(line) for line in lines]
    found = split([rule["text"] for rule in rules])
    assert sum(parts == rule["sentences"] for parts, rule in zip(found, rules, strict=True)) >= 44


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("blank", ["", " \t"])
def test_wrapped_lines_join_and_blank_lines_split(newline, blank):
    text = f" Héading{newline}{blank}{newline}Dr. Li 😀 was{newline}here. So was I.{newline}"
    assert split([text]) == [["Héading", f"Dr. Li 😀 was{newline}here.", "So was I."]]


def test_texts_without_sentences_keep_a_row():
    assert split([None, "", " \n\n ", "Hi."] * 600) == [[""], [""], [""], ["Hi."]] * 600
    assert split([]) == []


def test_other_languages():
    assert split(["你好。我爱猫！"], "none") == [["你好。", "我爱猫！"]]
    assert split(["Er kam bzw. Sie kam. Gut."], "de") == [["Er kam bzw. Sie kam.", "Gut."]]


@pytest.mark.parametrize("space", "\xa0\u2009\u3000")
def test_wide_space_before_a_full_stop(space):
    assert split([f"Plan A{space}. Then we go."]) == [
        [part.replace(" .", f"{space}.") for part in split(["Plan A . Then we go."])[0]]
    ]


def test_long_texts_of_many_paragraphs():
    parts = [f"Paragraph {n} ends hére." for n in range(3000)]
    assert split(["\n\n".join(parts)]) == [parts]


def test_long_texts_have_no_seams():
    parts = [f"Mr. É said 'go' {n} times." for n in range(20_000)]
    parts[5000] = "Very " * 20_000 + "long."
    assert split([" ".join(parts)]) == [parts]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([*".!?。 \n\r\"'(é1A\xa0", "Dr. ", "\n\n"]) | st.characters(codec="utf-8")).map(
        "".join
    ),
    st.sampled_from(["en", "de", "ja", "el", "ru", "st"]),
)
def test_offsets_are_exact_on_any_text(text, language):
    assert split([text], language)[0]


@pytest.mark.parametrize("python", ["works", "is missing", "fails"])
def test_many_texts_are_split_without_the_gil_where_python_can_start(python, monkeypatch, tmp_path):
    texts = pa.array(["Skipped.", *["Dr. É left. 你好。Go!", None, " 1. One\n \nTwo"] * 3000])[1:]
    expected = sentences(texts, "en")
    monkeypatch.setattr(splitting, "_WORTH_A_PROCESS", 1)
    if python == "works":
        monkeypatch.delattr(cuts, "segment")
    elif python == "fails":
        monkeypatch.setenv("PYTHONHOME", str(tmp_path))
    else:
        monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    assert sentences(texts, "en") == expected


def test_token_lists_are_refused():
    with pytest.raises(InputError, match="needs text"):
        sentences(pa.array([["a"]]), "en")
