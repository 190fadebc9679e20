"""The tokenising kernel against the reference, on arbitrary text and bytes."""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lsa_dask import arrays, machine
from lsa_dask.text import Lexicon, count
from tests.text.reference import rows, sequences, sklearn_tokens, word_tokens

REFERENCES = {"words": word_tokens, "sklearn": sklearn_tokens}
both = pytest.mark.parametrize("tokenizer", REFERENCES)
quick = settings(max_examples=300, derandomize=True, deadline=None, database=None)

AWKWARD = [
    *"aZ09_ .,'’&\n\0éİΣςßﬁ½²我猫のカｶﾞเกา\u0e48\u17d2ក한\u1100\u1161\u0301\u0345\u00ad\u200d\ufe0f😀𠀀ﷲŉ·",
    *["U.S.", "twelve_bytes", "thirteenbytes", "plain words, set apart. " * 3, "x" * 63, " " * 61],
]
TEXT = st.lists(st.sampled_from(AWKWARD) | st.characters(codec="utf-8"), max_size=40).map("".join)


def check(texts, tokenizer, array=None):
    found = sequences(pa.array(texts, pa.string()) if array is None else array, Lexicon(tokenizer=tokenizer))
    assert found == [REFERENCES[tokenizer](text or "") for text in texts]


@both
@quick
@given(texts=st.lists(TEXT | st.none(), max_size=5))
def test_equals_the_reference(tokenizer, texts):
    check(texts, tokenizer)


@both
def test_long_texts_equal_the_reference(tokenizer):
    rng = random.Random(0)
    unbroken = [piece for piece in AWKWARD if min(piece) > " "]
    texts = ["".join(rng.choices(pieces, k=6000)) for pieces in (AWKWARD, unbroken, "aΣ.' 1,", "我猫の")]
    check([*texts, "a " * 5000, "ก" + "\u0e48" * 3000 + "ก"], tokenizer)


@both
def test_a_sample_of_all_unicode(tokenizer):
    codes = [
        *range(0x3400),
        *range(0x3400, 0xD800, 37),
        *range(0xF900, 0x20000, 3),
        *range(0x20000, 0x110000, 997),
    ]
    check([f"{c} A{c}Σ {c}{c}" for c in map(chr, codes)], tokenizer)


@both
def test_tables_grow_and_long_tokens_stay_apart(tokenizer):
    words = [f"{'k' * (n % 29)}{n}{'z' * (n % 11)}" for n in range(30_000)]
    assert sequences([" ".join(words)] * 2, Lexicon(tokenizer=tokenizer)) == [words] * 2


@both
def test_invalid_utf8_separates_tokens(tokenizer):
    rng = random.Random(1)
    pieces = [piece.encode() for piece in AWKWARD]
    pieces += [piece[:-1] for piece in pieces] + [bytes([byte]) for byte in range(0x80, 0x100, 3)]
    pieces += [b"\xc0\xaf", b"\xe0\x81\x81", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xf0\x80\x81\x81"]
    for _ in range(400):
        values = [b"".join(rng.choices(pieces, k=rng.randrange(30))) for _ in range(3)] + [rng.randbytes(70)]
        rng.shuffle(values)
        check([value.decode(errors="replace") for value in values], tokenizer, arrays.from_bytes(values))


def test_bytes_under_a_null_are_not_read():
    buffers = [pa.py_buffer(b"\x05"), pa.py_buffer(np.array([0, 2, 4, 6])), pa.py_buffer(b"aabbcc")]
    texts = pa.Array.from_buffers(pa.large_string(), 3, buffers)
    assert rows(count(texts, Lexicon())) == [{"aa": 1}, {}, {"cc": 1}]
    assert rows(count(texts[1:], Lexicon())) == [{}, {"cc": 1}]


@pytest.mark.skipif(not os.environ.get("NUMBA_BOUNDSCHECK"), reason="runs inside the next test")
def test_bounds_checks_cover_the_machine_operations():
    import numba

    load = machine.load
    with pytest.raises(IndexError):
        numba.njit(lambda data: load(data, 1))(np.zeros(8, np.uint8))


@pytest.mark.skipif(bool(os.environ.get("NUMBA_BOUNDSCHECK")), reason="bounds checks are already on")
def test_all_again_with_bounds_checks(tmp_path):
    # A cached kernel would come back without its checks.
    env = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    files = [__file__.replace("test_kernel", f"test_{name}") for name in ("kernel", "lists", "forms")]
    command = [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", *files]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.skipif(bool(os.environ.get("NUMBA_BOUNDSCHECK")), reason="once is enough")
def test_an_edit_to_another_file_reaches_a_cached_kernel(tmp_path):
    package = Path(arrays.__file__).parent
    shutil.copytree(package, tmp_path / package.name, ignore=shutil.ignore_patterns("__pycache__"))
    script = """
from lsa_dask import arrays
from lsa_dask.text.tokens import describe
print(describe(arrays.from_strings(["abc"]), "words")[0][0])
"""

    def length():
        return int(subprocess.check_output([sys.executable, "-B", "-c", script], cwd=tmp_path))

    assert length() == 3
    assert list(tmp_path.rglob("*describe*.nbi")) or "NUMBA_CACHE_DIR" in os.environ
    with (tmp_path / package.name / "text" / "characters.py").open("a") as source:
        source.write("WIDE = ALPHABETIC\n")
    assert length() == 6
