"""Chooses a table's delimiter and quote: the user's, its extension's, or those that CleverCSV detects."""

import re
import warnings
from collections.abc import Iterator
from typing import Any

from lsa_dask.corpus.columns import Request
from lsa_dask.corpus.formats.delimited import NO_DELIMITER
from lsa_dask.corpus.formats.header import Sample
from lsa_dask.corpus.formats.stream import Head
from lsa_dask.errors import InputError

_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|"}
_QUOTES = {"none": None, "": None, "double": '"', "single": "'"}
_DOUBLED_QUOTES = re.compile(r'(?m)(^|\t)"[^"\t]*""[^"\t]+""[^"\t]*"(\t|\r?$)')
_DETECTED_FROM = 16 << 10


def best_sample(head: Head, request: Request, usual: str) -> Sample:
    """The first dialect under which every row fits a header, or else the one that comes closest."""
    tried: list[Sample] = []
    for dialect in _dialects(head, request, usual):
        sample = Sample(head, dialect, request)
        if sample.is_padded:
            padded = Sample(head, dialect | {"padded": True}, request)
            # Spaces that only the rows have are text, if a sound table would break without them.
            if padded.has_padded_header or sample.faults or not padded.faults:
                sample = padded
        tried.append(sample)
        if sample.usual_width > 1 and sample.header is not None and not sample.faults:
            return _unswallowed(sample, head, request)
    best = max(tried, key=_merit)
    is_table = (
        len(best.widths) > 2 and best.usual_width > 1 and (best.widths != best.usual_width).mean() < 0.35
    )
    if best.header is not None and best.widths[best.header] == 1 and not request.settings.delimiter:
        # A lone column needs no quotes around its commas, unless its name is really a table's title.
        alone = Sample(head, tried[0].options | {"delimiter": NO_DELIMITER}, request)
        if not alone.faults and (
            request.settings.text or not is_table or best.cells(best.header) == ["text"]
        ):
            return alone
    return best


def _unswallowed(sample: Sample, head: Head, request: Request) -> Sample:
    """In TSV, two stray quotes may enclose whole rows and pass for a field of several lines."""
    if sample.options["delimiter"] != "\t" or request.settings.quote is not None:
        return sample
    literal = Sample(head, sample.options | {"quote": None}, request)
    return (
        literal
        if len(literal.widths) > len(sample.widths) + 1 - head.whole and not literal.faults
        else sample
    )


def _merit(sample: Sample) -> tuple[bool, bool, int]:
    width = sample.usual_width if sample.header is None else sample.widths[sample.header]
    mostly_fits = sample.header is not None or sample.faults * 4 < len(sample.widths)
    return sample.header is not None, width > 1 and mostly_fits, -sample.faults


def _dialects(head: Head, request: Request, usual: str) -> Iterator[dict[str, Any]]:
    settings, given = request.settings, {}
    if declared := re.match(rb'(?:\xef\xbb\xbf)?"?sep=([\t!-~])"?[\r\n]', head.data):  # as Excel reads it
        given["delimiter"] = declared[1].decode()
    if settings.delimiter is not None:
        given["delimiter"] = _character("--delimiter", settings.delimiter, _DELIMITERS | {"space": " "})
    if settings.quote is not None:
        given["quote"] = _character("--quote", settings.quote, _QUOTES)
    if given.get("delimiter", usual) == given.get("quote", '"'):
        raise InputError("The delimiter and the quote are the same character. Change --delimiter or --quote.")
    yield {"delimiter": usual, "quote": '"'} | given

    from clevercsv import Detector

    text = head.data[:_DETECTED_FROM].decode("utf-8-sig", "replace")
    lines = re.split(r"(?<=\n)", re.sub("\r\n?", "\n", text))[settings.skip_rows or 0 :]
    lines = lines[:-1] if len(head.data) > _DETECTED_FROM and len(lines) > 2 else lines
    delimiters = [given["delimiter"]] if "delimiter" in given else list(dict.fromkeys(_DELIMITERS.values()))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = Detector().detect("".join(lines) or "\n", delimiters=delimiters)
    if found and found.delimiter and found.delimiter != given.get("quote"):
        # A sample without quotes says nothing against them, and only TSV is commonly written without.
        yield {"delimiter": found.delimiter, "quote": '"'} | given
        is_literal = found.delimiter == "\t" and not _DOUBLED_QUOTES.search(text)
        quote = found.quotechar or (None if is_literal else '"')
        escape = {"escape": "\\"} if found.escapechar == "\\" else {}
        yield {"delimiter": found.delimiter, "quote": quote} | escape | given


def _character(flag: str, value: str, names: dict[str, Any]) -> Any:
    character = names.get(value.lower(), value)
    if character is not None and not re.fullmatch(r"[\x01-\x09\x0b\x0c\x0e-\x7f]", character):
        known = ", ".join(name for name in names if name.isalpha())
        raise InputError(f"{flag} must be one ASCII character or one of {known}, not {value!r}.")
    return character
