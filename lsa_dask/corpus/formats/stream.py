"""A file's content as UTF-8, whatever its compression and encoding."""

import codecs
import re
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa

from lsa_dask.corpus.catalog import File
from lsa_dask.errors import InputError, LsaError
from lsa_dask.settings import AUTO_ENCODING

SAMPLE = 1 << 20
_CHUNK = 1 << 20
_COMPRESSIONS = {"gzip": rb"\x1f\x8b\x08", "bz2": rb"BZh\d(1AY&SY|\x17rE8P)", "zstd": rb"\x28\xb5\x2f\xfd"}

# A lone surrogate has no valid UTF-8 form, so the record that holds the bad bytes is reported like any other.
codecs.register_error("lsa-dask-mark", lambda error: ("\udcff", getattr(error, "end", 0)))


class Head(NamedTuple):
    """The start of a file, decompressed. `whole` says that nothing follows."""

    data: bytes
    whole: bool
    options: dict[str, Any]


def unpacked(file: File) -> Iterator[bytes]:
    """The decompressed bytes, in chunks."""
    with file.location.open() as raw, file.location.explained():
        yield from _unpacked(raw, _compression_of(raw), file)


def read_chunks(file: File, start: int, stop: int | None) -> Iterator[bytes]:
    """Some bytes of an uncompressed file."""
    with file.location.open() as raw, file.location.explained():
        raw.seek(start)
        while data := raw.read(_CHUNK if stop is None else min(_CHUNK, stop - raw.tell())):
            yield data


def _compression_of(raw: BinaryIO) -> str | None:
    start = raw.read(16)
    raw.seek(0)
    return next((name for name, magic in _COMPRESSIONS.items() if re.match(magic, start)), None)


def _unpacked(raw: BinaryIO, compression: str | None, file: File) -> Iterator[bytes]:
    if not compression:
        yield from iter(partial(raw.read, _CHUNK), b"")
        return
    try:
        yield from iter(partial(pa.CompressedInputStream(raw, compression).read, _CHUNK), b"")
    except LsaError:
        raise
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{file} is a damaged {compression} file ({error}). Restore it.") from None


def head_of(file: File, nbytes: int = SAMPLE) -> Head:
    with file.location.open() as raw, file.location.explained():
        compression = _compression_of(raw)
        data, whole = take(_unpacked(raw, compression, file), nbytes)
    return Head(data, whole, {"compression": compression} if compression else {})


def take(chunks: Any, nbytes: int) -> tuple[bytes, bool]:
    """The start of a stream, which is then closed."""
    with closing(chunks):
        return extended(b"", chunks, nbytes)


def extended(data: bytes, chunks: Iterator[bytes], nbytes: int) -> tuple[bytes, bool]:
    """`data` and at least one more chunk, up to `nbytes` or just over, and whether the stream ended."""
    taken, length = [data] if data else [], len(data)
    for chunk in chunks:
        taken.append(chunk)
        if (length := length + len(chunk)) >= nbytes:
            return b"".join(taken), False
    return b"".join(taken), True


def encoding_of(data: bytes, given: str | None) -> str | None:
    """The codec's name, or None if the bytes are not text. `auto:NAME` yields to plain Unicode."""
    if given and not given.startswith(AUTO_ENCODING):
        return _codec(given)
    sample = data[:SAMPLE]
    if sample.isascii():
        valid, invalid = 0, 0
    else:
        text = codecs.getincrementaldecoder("utf-8")("replace").decode(sample, len(data) < SAMPLE)
        invalid = text.count("\ufffd") - sample.count("\ufffd".encode())
        valid = len(text) - len(text.encode("ascii", "ignore")) - invalid
    # UTF-8 with a few damaged bytes must be reported as that, and not read as something else.
    if invalid <= valid and sample.count(0) * 100 <= len(sample):
        return "utf-8"
    if given and not sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return _codec(given.removeprefix(AUTO_ENCODING))
    import chardet

    eras = chardet.EncodingEra.ALL & ~chardet.EncodingEra.MAINFRAME
    guesses = chardet.detect_all(sample, True, encoding_era=eras, prefer_superset=True, max_bytes=SAMPLE)
    # A few accents fit many code pages about equally, and this one is by far the commonest.
    close = [guess["encoding"] for guess in guesses if guess["confidence"] >= 0.75 * guesses[0]["confidence"]]
    guess = "Windows-1252" if "Windows-1252" in close else close[0]
    return guess and _codec(guess)


def _codec(name: str) -> str:
    try:
        "".encode(name)
        return codecs.lookup(name).name.removesuffix("-sig")
    except LookupError:
        raise InputError(f"--encoding {name} is unknown. Try utf-8, utf-16, cp1252 or latin-1.") from None


def to_utf8(chunks: Iterator[bytes], encoding: str, final: bool = True) -> Iterator[bytes]:
    """A byte-order mark stays, so that offsets into UTF-8 files are offsets into this stream."""
    if encoding == "utf-8":
        yield from chunks
        return
    decoder = codecs.getincrementaldecoder(encoding)("lsa-dask-mark")
    try:
        for chunk in chunks:
            yield decoder.decode(chunk).encode("utf-8", "surrogatepass")
        yield decoder.decode(b"", final).encode("utf-8", "surrogatepass")
    except UnicodeError as error:
        raise InputError(f"Cannot read the input as {encoding} ({error}). Check --encoding.") from None


def decoded(head: Head, encoding: str) -> Head:
    data = b"".join(to_utf8(iter([head.data]), encoding, head.whole))
    return Head(data, head.whole, head.options | {"encoding": encoding})


def bom_length(data: bytes) -> int:
    return len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0
