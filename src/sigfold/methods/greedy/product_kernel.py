"""Exact products of 16-bit probes with a tile of 16-bit genes.

BLAS has no integer product, and processors multiply 16-bit pairs at twice the rate of float32.
Numba's vectoriser does not find that instruction, so the loop is given to LLVM as vectors.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

TILE = 64  # Genes.
PROBES_AT_ONCE = 4

_I16, _I32 = ir.IntType(16), ir.IntType(32)


@intrinsic  # type: ignore[untyped-decorator]
def multiply_tile(_: Any, tile: Any, probes: Any, products: Any) -> Any:
    """Write products[p, g] = sum_i probes[p, i] * tile[i // 2, 2 g + i % 2], for the first probes.

    tile : int16 (n_rows / 2, 2 * TILE)
    probes : int16 (PROBES_AT_ONCE or more, n_rows)
    products : int32 (PROBES_AT_ONCE or more, TILE)
    """
    if any(array.layout != "C" for array in (tile, probes, products)):
        return None
    return types.void(tile, probes, products), _emit


def _emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    arrays = [
        context.make_array(kind)(context, builder, value)
        for kind, value in zip(signature.args, arguments, strict=True)
    ]
    # A pair of rows is read as one 32-bit word.
    tile, probes, products = (builder.bitcast(each.data, _I32.as_pointer()) for each in arrays)
    n_pairs = builder.extract_value(arrays[0].shape, 0)
    # As many genes at once as leave all their sums in registers.
    has_wide_registers = "+avx512bw" in context.codegen().magic_tuple()[2]
    lanes, n_vectors = (16, 4) if has_wide_registers else (8, 2)
    words = ir.VectorType(_I32, lanes)

    def at(start: Any, row: Any, length: Any, column: Any) -> Any:
        row, length, column = (
            n_pairs.type(each) if isinstance(each, int) else each for each in (row, length, column)
        )
        return builder.gep(start, [builder.add(builder.mul(row, length), column)])

    def vector_at(start: Any, row: Any, gene: int) -> Any:
        return builder.bitcast(at(start, row, TILE, gene), words.as_pointer())

    for first in range(0, TILE, lanes * n_vectors):
        genes = range(first, first + lanes * n_vectors, lanes)
        sums = {
            (probe, gene): cgutils.alloca_once_value(builder, words(None))
            for probe in range(PROBES_AT_ONCE)
            for gene in genes
        }
        with cgutils.for_range(builder, n_pairs) as pair:
            for (probe, gene), total in sums.items():
                word = builder.load(at(probes, probe, n_pairs, pair.index))
                lone = builder.insert_element(words(None), word, _I32(0))
                repeated = builder.shuffle_vector(lone, lone, words(None))
                values = builder.load(vector_at(tile, pair.index, gene), align=2)
                added = _pairwise_products(builder, values, repeated)
                builder.store(builder.add(builder.load(total), added), total)
        for (probe, gene), total in sums.items():
            builder.store(builder.load(total), vector_at(products, probe, gene), align=4)


def _pairwise_products(builder: Any, a: Any, b: Any) -> Any:
    """For each word, low half times low half plus high half times high half."""
    lanes = a.type.count
    halves, wide = ir.VectorType(_I16, 2 * lanes), ir.VectorType(_I32, 2 * lanes)
    products = builder.mul(*(builder.sext(builder.bitcast(side, halves), wide) for side in (a, b)))
    low, high = (
        builder.shuffle_vector(products, products, a.type(list(range(half, 2 * lanes, 2))))
        for half in (0, 1)
    )
    return builder.add(low, high)
