"""Greedy covers of the cases by ratios, in many draws of the controls.

The highest of most controls is one of the few highest of all, so a ratio has only a few possible
covers. Each is a bitset of cases, and a greedy step is AND and a count of bits.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic
from numpy.typing import NDArray

from sigfold.arrays import Bools, Floats, Ints, Words
from sigfold.jit import kernel

WORDS_AT_ONCE = 4
_ONE, _NONE = np.uint64(1), np.uint64(0)


@intrinsic  # type: ignore[untyped-decorator]
def _count_bits(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


class Covers(NamedTuple):
    """Level 0 is a ratio's cover above its highest control, level 1 above its second, ..."""

    bitsets: Words  # (n_levels, n_words, n_ratios)
    raised: NDArray[np.uint32]  # (n_draws, n_ratios, 2): the ratios above level 0, and their levels
    n_raised: Ints  # (n_draws,)


@kernel
def find_covers(
    by_gene: Floats,
    pairs: Ints,
    n_controls: int,
    draws_with: Words,
    all_draws: Words,
    ratio: Floats,
    waiting: Words,
    covers: Covers,
) -> None:
    """draws_with : (n_controls, any) the bitset of draws that hold each control"""
    for k in range(pairs.shape[0]):
        for i in range(ratio.size):
            difference = by_gene[pairs[k, 0], i] - by_gene[pairs[k, 1], i]
            ratio[i] = -np.inf if np.isnan(difference) else difference
        for word in range(waiting.size):
            waiting[word] = all_draws[word]
        for level in range(covers.bitsets.shape[0]):
            top = _highest(ratio[:n_controls])
            cutoff, ratio[top] = ratio[top], -np.inf
            for word in range(covers.bitsets.shape[1]):
                bits, cases = _NONE, ratio[n_controls + 64 * word : n_controls + 64 * (word + 1)]
                for bit in range(cases.size if cutoff > -np.inf else 0):
                    bits |= np.uint64(cases[bit] > cutoff) << np.uint64(bit)
                covers.bitsets[level, word, k] = bits
            any_waiting = _NONE
            for word in range(waiting.size):
                settled = (
                    waiting[word] & draws_with[top, word] if cutoff > -np.inf else waiting[word]
                )
                waiting[word] &= ~settled
                any_waiting |= waiting[word]
                while settled and level:
                    draw = 64 * word + np.int64(trailing_zeros(settled))
                    covers.raised[draw, covers.n_raised[draw], 0] = k
                    covers.raised[draw, covers.n_raised[draw], 1] = level
                    covers.n_raised[draw] += 1
                    settled &= settled - _ONE
            if not any_waiting:
                break


@kernel
def _highest(values: Floats) -> int:
    """An argmax that vectorises, by way of integers that are ordered as the floats are."""
    highest, place = -(2**63), 0
    for i in range(values.size):
        highest = max(highest, _ordered(values[i]))
    for i in range(values.size):
        place = max(place, i if _ordered(values[i]) == highest else 0)
    return place


@kernel
def _ordered(value: float) -> int:
    bits = int(np.float64(value).view(np.int64))
    return bits ^ ((bits >> 63) & (2**63 - 1))


@kernel
def greedy_cover(bitsets: Words, uncovered: Words, gains: Words, chosen: Ints) -> int:
    """Write the ratios that cover most of what is left, in turn. Ties go to the first."""
    n_words, n_ratios = bitsets.shape
    for word in range(n_words):
        uncovered[word] = ~_NONE
    for step in range(chosen.size):
        best = _NONE
        for word in range(0, n_words, WORDS_AT_ONCE):
            a, b, c, d = bitsets[word], bitsets[word + 1], bitsets[word + 2], bitsets[word + 3]
            p = uncovered[word]
            q = uncovered[word + 1]
            r = uncovered[word + 2]
            s = uncovered[word + 3]
            for k in range(n_ratios):
                n_new = (
                    _count_bits(a[k] & p)
                    + _count_bits(b[k] & q)
                    + _count_bits(c[k] & r)
                    + _count_bits(d[k] & s)
                )
                gain = (gains[k] if word else np.uint64(n_ratios - 1 - k)) + (
                    n_new << np.uint64(32)
                )
                gains[k], best = gain, max(best, gain)
        if not best >> np.uint64(32):
            return step
        chosen[step] = n_ratios - 1 - np.int64(best & np.uint64(0xFFFFFFFF))
        for word in range(n_words):
            uncovered[word] &= ~bitsets[word, chosen[step]]
    return chosen.size


@kernel
def pool_draws(
    covers: Covers, bitsets: Words, uncovered: Words, gains: Words, chosen: Ints, pooled: Bools
) -> None:
    """Mark every ratio that some draw's cover uses. `bitsets` starts as a copy of level 0."""
    for draw in range(covers.n_raised.size):
        raised = covers.raised[draw]
        for k in range(covers.n_raised[draw]):
            for word in range(bitsets.shape[0]):
                bitsets[word, raised[k, 0]] = covers.bitsets[raised[k, 1], word, raised[k, 0]]
        for step in range(greedy_cover(bitsets, uncovered, gains, chosen)):
            pooled[chosen[step]] = True
        for k in range(covers.n_raised[draw]):
            for word in range(bitsets.shape[0]):
                bitsets[word, raised[k, 0]] = covers.bitsets[0, word, raised[k, 0]]
