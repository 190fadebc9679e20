"""The rules of tokens: fold text, with a zero byte for whatever separates them."""

import numpy as np

from lsa_dask.jit import inline
from lsa_dask.machine import BLOCK, between, copy_lower, load, lowest, store
from lsa_dask.text import characters as ch

Array = np.ndarray

UNKNOWN = -1  # the answer depends on a character that is not learnt yet
FULL = -2
HIGH_BITS = ~0x7F7F7F7F7F7F7F7F
SIGMA, FINAL_SIGMA = ord("Σ"), ord("ς")


@inline
def decode(data: Array, at: int, end: int) -> tuple[int, int]:
    """A code point and the position after it. Invalid UTF-8, and the end, read as a space."""
    if at >= end:
        return 32, at + 1
    lead = data[np.uint64(at)] + 0
    if lead < 0x80:
        return lead, at + 1
    if (lead >= 0xC2) & (lead < 0xE0) & (at + 1 < end) and data[np.uint64(at + 1)] & 0xC0 == 0x80:
        return (lead & 0x1F) << 6 | data[np.uint64(at + 1)] & 0x3F, at + 2
    size = 3 + (lead >= 0xF0)
    if (lead < 0xE0) | (lead > 0xF4) | (at + size > end):
        return 32, at + 1
    second, third = data[np.uint64(at + 1)] ^ 0x80, data[np.uint64(at + 2)] ^ 0x80
    code, seen, least = (lead & 0x0F) << 12 | second << 6 | third, second | third, 0x800
    if size == 4:
        fourth = data[at + 3] ^ 0x80
        code, seen, least = code << 6 | fourth, seen | fourth, 0x10000
    if (seen > 0x3F) | (code < least) | (code > 0x10FFFF) | (code >> 11 == 0xD800 >> 11):
        return 32, at + 1
    return code, at + size


@inline
def _joins(kind: int, before: int, out: Array, to: int, data: Array, at: int, end: int, table: Array) -> int:
    """Whether this punctuation, which follows a letter or digit, is inside a token: 1, 0 or UNKNOWN."""
    code, at = decode(data, at, end)
    after = table[code] >> ch.KIND_SHIFT & 15
    if after == 0:
        return UNKNOWN
    if after == ch.DIGIT:
        return (before == ch.DIGIT) & (kind >= ch.STOP)
    if after != ch.LETTER or kind == ch.COMMA:
        return 0
    if kind != ch.STOP:
        return (kind == ch.APOSTROPHE) | (before == ch.LETTER)
    # A full stop joins lone letters.
    to -= 1
    while out[to] & 0xC0 == 0x80:
        to -= 1
    further = table[decode(data, at, end)[0]] >> ch.KIND_SHIFT & 15
    if further == 0:
        return UNKNOWN
    alone = (out[to - 1] == 0) | (out[to - 1] == 46)
    return (before == ch.LETTER) & alone & ((further < ch.LETTER) | (further > ch.MARK))


@inline
def _ends_word(data: Array, sigma: int, start: int, end: int, table: Array) -> int:
    """Whether `str.lower` sees a cased letter before this Σ and none after it: 1, 0 or UNKNOWN."""
    at, flags = sigma, ch.CASE_IGNORABLE
    while flags & ch.CASE_IGNORABLE:
        if at == start:
            return 0
        stop, at = at, at - 1
        while (at > start) & (data[at] & 0xC0 == 0x80):
            at -= 1
        code, after = decode(data, at, stop)
        flags = (table[code] >> ch.FLAG_SHIFT) * (after == stop)
    if not flags & ch.CASED:
        return 0
    at, flags = sigma + 2, ch.CASE_IGNORABLE
    while flags & ch.CASE_IGNORABLE:
        code, at = decode(data, at, end)
        if table[code] == 0:
            return UNKNOWN
        flags = table[code] >> ch.FLAG_SHIFT
    return not flags & ch.CASED


@inline
def _fold_letters(
    data: Array, at: int, end: int, table: Array, out: Array, to: int, before: int
) -> tuple[int, int, int]:
    """A tight loop for characters that need no context: most of any alphabet's text."""
    stop = min(end, at + BLOCK // 2)
    while at < stop:
        code, after = decode(data, at, end)
        entry = load(table, 8 * code)
        kind = entry >> ch.KIND_SHIFT & 15
        if (kind == 0) | (kind > ch.DIGIT) | (code == SIGMA):
            break
        store(out, to, entry)
        at, to, before = after, to + (entry >> ch.SIZE_SHIFT & 7), kind
    return at, to, before


@inline
def fold(data: Array, start: int, end: int, table: Array, sklearn: bool, out: Array, to: int) -> int:
    """Write the folded tokens after the zero before `to`, with zeros after each.

    Returns where they end, or FULL or UNKNOWN.
    """
    at, before = start, ch.SEPARATOR
    # In unspaced text: where the open unit starts, if it is a word alone, and if it closes a pair.
    unit, single, paired, glued = 0, False, False, False
    while at <= end:
        if to + 3 * BLOCK > len(out):
            return FULL
        if (unit == 0) & (at + BLOCK <= len(data)) and not load(data, at) & HIGH_BITS:
            # Take ASCII a block at a time, as far as a byte that needs the table.
            word = between(data, at, 97, 122) | between(data, at, 65, 90) | between(data, at, 48, 57)
            special = between(data, at, 128, 255)
            if sklearn:
                word |= between(data, at, 95, 95)
            else:
                joiner = between(data, at, 38, 39) | between(data, at, 44, 44) | between(data, at, 46, 46)
                special |= joiner & (word << 1 | 1) & ((word | special) >> 1 | 1 << BLOCK - 1)
            run = min(lowest(special), end - at)
            if run:
                copy_lower(out, to, data, at, word)
                at, to = at + run, to + run
                before = table[out[to - 1]] >> ch.KIND_SHIFT & 15
                if run == BLOCK:
                    continue
        elif unit == 0:
            at, to, before = _fold_letters(data, at, end, table, out, to, before)
        code, at = decode(data, at, end)
        entry = table[code]
        if (code == SIGMA) & sklearn:
            final = _ends_word(data, at - 2, start, end, table)
            entry = 0 if final == UNKNOWN else table[FINAL_SIGMA] if final else entry
        if entry == 0:
            return UNKNOWN
        kind = entry >> ch.KIND_SHIFT & 15
        if (kind <= ch.DIGIT) & (unit == 0):
            before = kind
        elif kind == ch.IGNORED:
            continue
        elif kind == ch.MARK:
            entry = entry if before != ch.SEPARATOR else table[32]
        else:
            unspaced = (kind == ch.UNSPACED) | (kind == ch.IDEOGRAPH)
            if not (unit != 0) & unspaced & glued:
                # The open unit is complete. Repeat it as a word alone, and to start the next pair.
                size = to - unit
                for _ in range((unit != 0) * ((paired & single) + (unspaced & (paired | single)))):
                    if to + size + 3 * BLOCK > len(out):
                        return FULL
                    out[to] = 0
                    for step in range(0, size, 8):
                        store(out, to + 1 + step, load(out, unit + step))
                    to += 1 + size
                paired = (unit != 0) & unspaced
                if (unit != 0) != unspaced:
                    out[to] = 0
                    to, before = to + 1, ch.SEPARATOR
                unit, single = to * unspaced, kind == ch.IDEOGRAPH
            if kind > ch.IGNORED:
                joins = 0 if before == ch.SEPARATOR else _joins(kind, before, out, to, data, at, end, table)
                if joins == UNKNOWN:
                    return UNKNOWN
                entry, kind = entry if joins else table[32], ch.SEPARATOR
            before = kind
        glued = entry >> ch.FLAG_SHIFT & ch.GLUE != 0
        store(out, to, entry)
        to += entry >> ch.SIZE_SHIFT & 7
    copy_lower(out, to, out, to, 0)
    return to
