"""The tokenising loop: fold a piece of text into a small buffer, find its tokens, and number them.

These stay in one file because numba's cache watches only the file of the kernel that it compiled.
"""

import numpy as np

from lsa_dask.jit import inline, kernel
from lsa_dask.text import characters as ch
from lsa_dask.text.machine import BLOCK, between, borrow, copy_lower, load, lowest, mix, ones, prefetch, store

Array = np.ndarray

# Why `scan` returned: it is done, it met a new character, or the named array is full.
DONE, UNLEARNT, FOLDED, TOKENS, SLOTS, SPELLINGS = range(6)
UNKNOWN = -1  # the answer depends on a character that is not learnt yet
PIECE = 2048  # bytes folded at a time, so that they stay in the fastest cache
BATCH = 256  # tokens whose slots are fetched from memory together
WORK = 4 * (BATCH + BLOCK)

# A slot is two words: 12 bytes of key, and the form's number + 1. A token that fits is its own key. That
# of a longer one is a zero byte, its hash and its length, and a match is checked against its spelling.
INLINE = 12
LOW = 0xFFFFFFFF
FIRST_BYTES = np.array([(1 << 8 * n) - 1 for n in range(8)] + [-1] * 5)
NEXT_BYTES = np.array([0] * 8 + [(1 << 8 * n) - 1 for n in range(5)])
HIGH_BITS = ~0x7F7F7F7F7F7F7F7F
SIGMA, FINAL_SIGMA = ord("Σ"), ord("ς")


@inline
def _decode(data: Array, at: int, end: int) -> tuple[int, int]:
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
    code, at = _decode(data, at, end)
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
    further = table[_decode(data, at, end)[0]] >> ch.KIND_SHIFT & 15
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
        code, after = _decode(data, at, stop)
        flags = (table[code] >> ch.FLAG_SHIFT) * (after == stop)
    if not flags & ch.CASED:
        return 0
    at, flags = sigma + 2, ch.CASE_IGNORABLE
    while flags & ch.CASE_IGNORABLE:
        code, at = _decode(data, at, end)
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
        code, after = _decode(data, at, end)
        entry = load(table, 8 * code)
        kind = entry >> ch.KIND_SHIFT & 15
        if (kind == 0) | (kind > ch.DIGIT) | (code == SIGMA):
            break
        store(out, to, entry)
        at, to, before = after, to + (entry >> ch.SIZE_SHIFT & 7), kind
    return at, to, before


@inline
def _fold(data: Array, start: int, end: int, table: Array, sklearn: bool, out: Array) -> int:
    """Write the folded tokens with zeros around them. Returns the size, or minus the reason to stop."""
    at, to, before = start, 1, ch.SEPARATOR
    # In unspaced text: where the open unit starts, if it is a word alone, and if it closes a pair.
    unit, single, paired, glued = 0, False, False, False
    while at <= end:
        if to + 3 * BLOCK > len(out):
            return -FOLDED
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
        code, at = _decode(data, at, end)
        entry = table[code]
        if (code == SIGMA) & sklearn:
            final = _ends_word(data, at - 2, start, end, table)
            entry = 0 if final == UNKNOWN else table[FINAL_SIGMA] if final else entry
        if entry == 0:
            return -UNLEARNT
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
                        return -FOLDED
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
                    return -UNLEARNT
                entry, kind = entry if joins else table[32], ch.SEPARATOR
            before = kind
        glued = entry >> ch.FLAG_SHIFT & ch.GLUE != 0
        store(out, to, entry)
        to += entry >> ch.SIZE_SHIFT & 7
    copy_lower(out, to, out, to, 0)
    return to


@inline
def _find_edges(folded: Array, at: int, size: int, work: Array) -> int:
    """List where the next batch of tokens start and end. Returns the number of whole tokens."""
    n, inside = 0, 0
    while (at < size) & (n < 2 * BATCH):
        word = between(folded, at, 1, 255)
        edges = word ^ (word << 1 | inside)
        inside = word >> BLOCK - 1 & 1
        to, n = n, n + ones(edges)
        while to < n:
            for step in range(8):  # a fixed count overshoots, but spares the branch predictor
                store(work, 8 * (to + step), at + lowest(edges))
                edges &= edges - 1
            to += 8
        at += BLOCK
    return n >> 1


@kernel("folded", "work", "slots", "spellings", "offsets", "tokens", "indptr")
def scan(
    data: Array,
    starts: Array,
    ends: Array,
    table: Array,
    sklearn: bool,
    folded: Array,
    work: Array,
    slots: Array,
    spellings: Array,
    offsets: Array,
    tokens: Array,
    indptr: Array,
    row: int,
    at: int,
    n_tokens: int,
    n_forms: int,
) -> tuple[int, int, int, int, int, int]:
    """Append each token's form number. Returns why it stopped, its piece's end, and where to resume."""
    data, table, folded, work = borrow(data), borrow(table), borrow(folded), borrow(work)
    wrap, keys = 8 * len(slots) - 16, 8 * WORK // 2
    while row < len(starts):
        at, last = max(at, starts[row]), ends[row]
        end = min(at + PIECE, last)
        while end < last and data[end] > 32:
            end += 1
        size = _fold(data, at, end, table, sklearn, folded)
        if size < 0:
            return -size, end, row, at, n_tokens, n_forms
        if n_tokens + size // 2 > len(tokens):
            return TOKENS, end, row, at, n_tokens, n_forms
        done, to = np.int64(0), n_tokens
        while True:
            n = _find_edges(folded, done, size, work)
            for i in range(n):
                start = load(work, 16 * i)
                length = load(work, 16 * i + 8) - start
                if length <= INLINE:
                    first = load(folded, start) & load(FIRST_BYTES, 8 * length)
                    second = load(folded, start + 8) & load(NEXT_BYTES, 8 * length)
                else:
                    first = mix(load(folded, start), load(folded, start + length - 8))
                    for step in range(8, length - 8, 8):
                        first = mix(first, load(folded, start + step))
                    first, second = first << 8, length & LOW
                store(work, keys + 16 * i, first)
                store(work, keys + 16 * i + 8, second)
                prefetch(slots, mix(first, second) & wrap)
            for i in range(n):
                first, second = load(work, keys + 16 * i), load(work, keys + 16 * i + 8)
                slot = mix(first, second) & wrap
                while True:
                    held = load(slots, slot + 8)
                    form = (held >> 32) - 1
                    if (load(slots, slot) == first) & (held & LOW == second):
                        if first & 0xFF:
                            break
                        start, known = load(work, 16 * i), offsets[form]
                        differs = load(folded, start + second - 8) ^ load(spellings, known + second - 8)
                        for step in range(0, second - 8, 8):
                            differs |= load(folded, start + step) ^ load(spellings, known + step)
                        if not differs:
                            break
                    elif held == 0:
                        start, known = load(work, 16 * i), offsets[n_forms]
                        length = load(work, 16 * i + 8) - start
                        if n_forms + 1 == len(offsets):
                            return SLOTS, end, row, at, n_tokens, n_forms
                        if known + length + 8 > len(spellings):
                            return SPELLINGS, end, row, at, n_tokens, n_forms
                        for step in range(0, length, 8):
                            store(spellings, known + step, load(folded, start + step))
                        form, n_forms = n_forms, n_forms + 1
                        offsets[n_forms] = known + length
                        store(slots, slot, first)
                        store(slots, slot + 8, n_forms << 32 | second)
                        break
                    slot = slot + 16 & wrap
                tokens[to + i] = form
            to += n
            if n < BATCH:
                break
            done = work[2 * n - 1]
        at, n_tokens = end, to
        if end == last:
            row += 1
            indptr[row] = n_tokens
    return DONE, at, row, at, n_tokens, n_forms


@kernel("larger")
def rehash(slots: Array, larger: Array) -> None:
    wrap = 8 * len(larger) - 16
    for i in range(0, len(slots), 2):
        if slots[i + 1]:
            slot = mix(slots[i], slots[i + 1] & LOW) & wrap
            while load(larger, slot + 8):
                slot = slot + 16 & wrap
            store(larger, slot, slots[i])
            store(larger, slot + 8, slots[i + 1])


@kernel("lengths", "flags")
def describe(data: Array, offsets: Array, table: Array, lengths: Array, flags: Array) -> None:
    """Each form's length in letters, and the union of its characters' flags."""
    data = borrow(data)
    for form in range(len(lengths)):
        at, end, length, union = offsets[form], offsets[form + 1], 0, 0
        while at < end:
            code, at = _decode(data, at, end)
            own = table[code] >> ch.FLAG_SHIFT
            length += 1 + (own & ch.WIDE != 0)
            union |= own
        lengths[form], flags[form] = length, union
