"""A hash table that numbers byte strings in order of appearance."""

import numpy as np

from lsa_dask.jit import inline, kernel
from lsa_dask.machine import address, borrow, copy, load, mix, prefetch, store

Array = np.ndarray

BATCH = 256  # strings whose slots are fetched from memory together
PADDING = 16  # bytes that may be read past a string's start or end

# A slot is two words: 12 bytes of key, and the string's number + 1. A short string's key is itself and its
# length. That of a longer one is its hash and LONG, and a match is checked against its spelling.
INLINE = 11
LONG, LOW = 0xFF << 24, 0xFFFFFFFF
FIRST_BYTES = np.array([(1 << 8 * n) - 1 for n in range(8)] + [-1] * 4)
NEXT_BYTES = np.array([0] * 8 + [(1 << 8 * n) - 1 for n in range(4)])


@inline
def _hash(data: Array, start: int, length: int) -> int:
    """Of 8 bytes or more. Three overlapping loads cover most strings, and spare a mispredicted loop."""
    ends = mix(load(data, start), load(data, start + length - 8))
    value = mix(ends + length, load(data, start + (length >> 1) - 4))
    for step in range(8, length - 8 if length > 24 else 0, 8):
        value = mix(value, load(data, start + step))
    return value


@inline
def _equal(left: Array, at: int, right: Array, to: int, length: int) -> bool:
    """Of 8 bytes or more, read as by `_hash`."""
    differs, step = np.int64(0), 8 if length > 24 else length
    for place in (0, (length >> 1) - 4, length - 8):
        differs |= load(left, at + place) ^ load(right, to + place)
    while (step < length - 8) & (differs == 0):
        differs, step = load(left, at + step) ^ load(right, to + step), step + 8
    return differs == 0


@kernel("slots", "spellings", "offsets", "keys", "numbers")
def look_up(
    data: Array,
    bounds: Array,
    stride: int,
    slots: Array,
    spellings: Array,
    offsets: Array,
    size: int,
    add: bool,
    keys: Array,
    numbers: Array,
    done: int,
) -> tuple[int, int]:
    """Number the strings from `done` on. String i starts at `bounds[stride * i]` and ends at the next bound.

    One that is not among the `size` known ones is added, or else gets -1. Stops early when `offsets` is
    full; `spellings` must have room for all. Returns the new `done` and `size`.
    """
    data, spellings, wrap = borrow(data), borrow(spellings), 8 * len(slots) - 16
    while done < len(numbers):
        n = min(BATCH, len(numbers) - done)
        if add & (size + n >= len(offsets)):
            break
        for i in range(n):
            start = load(bounds, 8 * stride * (done + i))
            length = load(bounds, 8 * stride * (done + i) + 8) - start
            if length <= INLINE:
                first = load(data, start) & load(FIRST_BYTES, 8 * length)
                second = load(data, start + 8) & load(NEXT_BYTES, 8 * length) | length + 1 << 24
            else:
                first, second = _hash(data, start, length), LONG
            slot = mix(first, second) & wrap
            store(keys, 24 * i, first)
            store(keys, 24 * i + 8, second)
            store(keys, 24 * i + 16, slot)
            prefetch(slots, slot)
        for i in range(n):
            first, second, slot = load(keys, 24 * i), load(keys, 24 * i + 8), load(keys, 24 * i + 16)
            while True:
                held = load(slots, slot + 8)
                number = (held >> 32) - 1
                same = (load(slots, slot) == first) & (held & LOW == second)
                if same & (second != LONG):
                    break
                start = load(bounds, 8 * stride * (done + i))
                length = load(bounds, 8 * stride * (done + i) + 8) - start
                if held == 0:
                    if add:
                        known = load(offsets, 8 * size)
                        copy(spellings, known, address(data) + start, length)
                        number, size = size, size + 1
                        store(offsets, 8 * size, known + length)
                        store(slots, slot, first)
                        store(slots, slot + 8, size << 32 | second)
                    break
                if same:
                    known = load(offsets, 8 * number)
                    as_long = load(offsets, 8 * number + 8) - known == length
                    if as_long and _equal(data, start, spellings, known, length):
                        break
                slot = slot + 16 & wrap
            numbers[np.uint64(done + i)] = number
        done += n
    return done, size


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
