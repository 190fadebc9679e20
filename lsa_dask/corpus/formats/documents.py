"""Text files that are one document each. They come by the million, and are handled in bulk."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.corpus import batch
from lsa_dask.corpus.batch import invalid_rows
from lsa_dask.corpus.catalog import File, Files, matching
from lsa_dask.corpus.columns import TEXT_WORDS, Request, fold, folder_roles
from lsa_dask.corpus.formats.extensions import TABLES, ending
from lsa_dask.corpus.formats.stream import Head, bom_length, decoded, encoding_of, take, unpacked
from lsa_dask.corpus.rows import Origin, Reject, Rows
from lsa_dask.corpus.schema import TEXT
from lsa_dask.corpus.spans import ROW_BYTES, Span
from lsa_dask.corpus.survey import Reading, Survey
from lsa_dask.settings import AUTO_ENCODING

NOT_TEXT = "this is neither text nor a table that we read (Parquet, CSV, JSON, xlsx)"
_BINARY = (b"%PDF-", b"PK\x03\x04")
_SMALL = 32 << 10


def reading_of(file: File, request: Request) -> Reading:
    options = {"encoding": request.settings.encoding} if request.settings.encoding else {}
    roles = folder_roles(request, "id", file.hive, file)
    return Reading("text", options, roles, {"id": pa.string(), "text": TEXT})


def survey(file: File, size: int, request: Request) -> Survey:
    if size > batch.MAX_RECORD and request.settings.on_error != "skip":
        raise batch.too_long(file, "If it has a document on each line, add --lines; otherwise split it.")
    return Survey(reading_of(file, request), size + ROW_BYTES, [Span(0, size, size + ROW_BYTES)])


def by_name(files: Files, request: Request) -> np.ndarray:
    """Which files are documents without being opened."""
    is_text = files.named(ending("text", packed=False)) & ~files.direct & _is_within(files, batch.MAX_RECORD)
    return is_text & (not request.expects_tables and not request.settings.lines)


def by_content(files: Files, request: Request) -> np.ndarray:
    """Which small files are plainly documents. The others may be too, on a closer look."""
    settings = request.settings
    is_open = not (settings.lines or settings.counts or settings.delimiter)
    is_open &= all(name.isascii() and not name.isdigit() for name in settings.text)
    found = is_open & _is_within(files, _SMALL) & ~files.named(ending(*TABLES))
    if found.any():
        some = files.only(found)
        texts, is_plain = _contents(some)
        data = texts.view(pa.large_binary())
        is_plain &= ~matching(data, r"^[\s\v]*([\[{]|%%)")  # JSON or Matrix Market
        if (may_be_table := some.direct | request.expects_tables).any():
            # In a header, the name of the text column would end a cell.
            words = [re.escape(fold(name).rpartition("_")[2]) for name in settings.text]
            is_plain &= ~(
                may_be_table & matching(data, f"(?i)({'|'.join(words) or TEXT_WORDS}) *([^ a-z]|$)")
            )
        found[found] = is_plain
    return found


def _is_within(files: Files, nbytes: int) -> np.ndarray:
    return (files.sizes >= 0) & (files.sizes <= nbytes)


def _contents(files: Files) -> tuple[pa.Array, np.ndarray]:
    """The files' bytes, and which of them are whole and are UTF-8 text as they stand."""
    from lsa_dask.storage.bulk import read_files

    sizes = np.where(files.sizes <= batch.MAX_RECORD, files.sizes, -1)
    urls, stores = arrays.combined(files.table["url"]), arrays.numbers(files.table["store"])
    texts, is_plain = read_files(urls, sizes, [files.options[store] for store in stores.tolist()])
    offsets, data = arrays.unpack(texts)
    if not data.all():
        is_plain[np.searchsorted(offsets, np.flatnonzero(data == 0), side="right") - 1] = False
    is_plain[invalid_rows(texts, False)] = False
    marked = b"|".join([b"\xef\xbb\xbf", *_BINARY])
    return texts, is_plain & ~matching(texts.view(pa.large_binary()), b"^(%s)" % marked)


def read(files: Files, reading: Reading, first: int) -> Iterator[tuple[Origin, Rows]]:
    """Files in the same partition folders, as one table. They are a partition's sources from `first` on."""
    given = reading.options.get("encoding")
    texts, is_plain = _contents(files)
    is_plain &= not given or given.startswith(AUTO_ENCODING) or encoding_of(b"", given) == "utf-8"
    converted, is_read = {}, np.ones(len(files), bool)
    for row in np.flatnonzero(~is_plain).tolist():
        try:
            converted[row] = _document(file := files[row], given)
        except _UnreadableError as error:
            is_read[row] = False
            nothing = Rows(pa.table({}), np.arange(0), rejects=[Reject(0, error.args[0], "", error.args[1])])
            yield Origin(str(file), file.name, reading.roles, {}), nothing
    if converted:
        texts = arrays.replace(texts, np.array(list(converted)), arrays.from_bytes(list(converted.values())))
    file = files[0]
    origin = Origin(str(file.location.parent), file.name, reading.roles, file.hive, source=None)
    rows = Rows(arrays.table({"id": files.names, "text": texts}), first + np.arange(len(files)))
    yield origin, rows if is_read.all() else rows.only(is_read)


class _UnreadableError(Exception):
    """A reason and a remedy."""


def _document(file: File, given: str | None) -> bytes:
    data, whole = (
        take(unpacked(file), batch.MAX_RECORD + 1) if file.size <= batch.MAX_RECORD else (b"", False)
    )
    if not whole:
        raise _UnreadableError(f"it is larger than the limit of {batch.MAX_RECORD >> 20} MiB", "Split it")
    if data.startswith(_BINARY) or (encoding := encoding_of(data, given)) is None:
        raise _UnreadableError(NOT_TEXT, "Convert it, leave it out with a glob such as 'DIR/*.txt'")
    data = decoded(Head(data, True, {}), encoding).data
    try:
        data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise _UnreadableError(f"line {line} is not valid {encoding}", batch.RECODE) from None
    return data[bom_length(data) :]
