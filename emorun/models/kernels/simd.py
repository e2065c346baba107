"""A portable 64-byte vector type for numba, defined over LLVM IR.

Kernels lay data rows along the lanes: 16 float32 or 8 float64 values a vector. A *tile* is a stack of
`height` vectors that stays in registers. Arithmetic is elementwise, and broadcasts scalars and single
vectors over a tile. Arrays are two-dimensional and C-contiguous; no index is checked or wrapped.
"""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

VECTOR_BYTES = 64
INDEX_BITS = 20  # low mantissa bits that `pack_indices` replaces

# Permits fused multiply-add, but no reassociation.
_CONTRACT = ("contract",)


class Tile(types.Type):
    def __init__(self, dtype: Any, height: int) -> None:
        self.dtype = dtype
        self.height = height
        self.lane_count = 8 * VECTOR_BYTES // dtype.bitwidth
        self.mantissa_bits = 23 if dtype == types.float32 else 52
        self.vector = ir.VectorType(
            ir.FloatType() if dtype == types.float32 else ir.DoubleType(), self.lane_count
        )
        self.bits = ir.VectorType(ir.IntType(dtype.bitwidth), self.lane_count)
        super().__init__(f"Tile({dtype}, {height})")


@register_model(Tile)
class _TileModel(models.PrimitiveModel):
    def __init__(self, manager: Any, tile: Tile) -> None:
        super().__init__(manager, tile, ir.ArrayType(tile.vector, tile.height))


def _shuffle_lanes(builder: Any, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(lanes))(list(lanes)))


def _broadcast_scalar(builder: Any, scalar: Any, vector_type: Any) -> Any:
    vector = builder.insert_element(vector_type(None), scalar, cgutils.int32_t(0))
    return _shuffle_lanes(builder, vector, vector, [0] * vector_type.count)


def _fill_constant(vector_type: Any, value: float) -> Any:
    return vector_type([value] * vector_type.count)


def _get_vectors(context: Any, builder: Any, value: Any, value_type: Any, tile: Tile) -> list[Any]:
    """Return `value` as the vectors of `tile`."""
    if isinstance(value_type, Tile):
        return cgutils.unpack_tuple(builder, value) * (tile.height // value_type.height)
    return [
        _broadcast_scalar(builder, context.cast(builder, value, value_type, tile.dtype), tile.vector)
    ] * tile.height


def _get_pointers(context: Any, builder: Any, signature: Any, arguments: Any, height: int) -> list[Any]:
    """Return the addresses of `array[row + i, column]`, from the first three arguments."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    row, column = (context.cast(builder, arguments[i], signature.args[i], types.intp) for i in (1, 2))
    width = builder.extract_value(array.shape, 1)
    offsets = [builder.add(builder.mul(builder.add(row, row.type(i)), width), column) for i in range(height)]
    return [builder.gep(array.data, [offset], inbounds=True) for offset in offsets]


def _sum_each_vector(builder: Any, vectors: list[Any]) -> Any:
    """Return one short vector of lane sums. Pairs of vectors share each shuffle and addition."""
    width = vectors[0].type.count  # lanes that belong to one sum
    while width > 1:
        lane_count = vectors[0].type.count * min(len(vectors), 2)
        halves = [
            [lane for lane in range(lane_count) if (lane % width >= width // 2) == upper] for upper in (0, 1)
        ]
        pairs = list(zip(vectors[::2], vectors[1::2] or vectors, strict=True))
        vectors = [
            builder.fadd(*(_shuffle_lanes(builder, *pair, lanes) for lanes in halves)) for pair in pairs
        ]
        width //= 2
    return vectors[0]


def _define_elementwise(function: Callable[..., Any], emit: Callable[[Any, Tile, Any, Any], Any]) -> None:
    """Implement the binary `function` on tiles by `emit(builder, tile, first_vector, second_vector)`."""

    def infer_type(first: Any, second: Any) -> Any:
        tiles = [operand for operand in (first, second) if isinstance(operand, Tile)]
        return max(tiles, key=lambda tile: tile.height, default=None)

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        tile = signature.return_type
        first, second = (
            _get_vectors(context, builder, arguments[i], signature.args[i], tile) for i in (0, 1)
        )
        return cgutils.pack_array(
            builder, [emit(builder, tile, *pair) for pair in zip(first, second, strict=True)]
        )

    type_callable(function)(lambda _: infer_type)
    for operand_types in [(Tile, Tile), (Tile, types.Number), (types.Number, Tile)]:
        lower_builtin(function, *operand_types)(generate_code)


def _declare_elementwise(emit: Callable[[Any, Tile, Any, Any], Any]) -> Any:
    """Turn an emitter into a binary function on tiles, callable in kernels only."""

    def function(first: Any, second: Any) -> Any:
        raise TypeError(f"{emit.__name__} can only be called from a compiled kernel")

    _define_elementwise(function, emit)
    return function


def _define_operator(name: str, instruction: str) -> None:
    for function in (getattr(operator, name), getattr(operator, f"i{name}")):
        _define_elementwise(
            function, lambda builder, _, a, b: getattr(builder, instruction)(a, b, flags=_CONTRACT)
        )


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(_name, _instruction)


@_declare_elementwise
def minimum(builder: Any, tile: Tile, first: Any, second: Any) -> Any:
    """The smaller value; `second` if either is NaN."""
    return builder.select(builder.fcmp_ordered("<", first, second), first, second)


@_declare_elementwise
def maximum(builder: Any, tile: Tile, first: Any, second: Any) -> Any:
    """The larger value; `second` if either is NaN."""
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


@_declare_elementwise
def is_less(builder: Any, tile: Tile, first: Any, second: Any) -> Any:
    """1.0 where `first < second`, and 0.0 elsewhere."""
    return builder.uitofp(builder.fcmp_ordered("<", first, second), tile.vector)


@_declare_elementwise
def add_exponent(builder: Any, tile: Tile, value: Any, exponent: Any) -> Any:
    """`value` · 2ⁿ, for the integer n in the low mantissa bits of `exponent`."""
    shifted = builder.shl(builder.bitcast(exponent, tile.bits), _fill_constant(tile.bits, tile.mantissa_bits))
    return builder.bitcast(builder.add(builder.bitcast(value, tile.bits), shifted), tile.vector)


@_declare_elementwise
def get_exponent(builder: Any, tile: Tile, value: Any, unit: Any) -> Any:
    """floor(log₂(`value` / `unit`)), for positive normal numbers."""
    difference = builder.sub(builder.bitcast(value, tile.bits), builder.bitcast(unit, tile.bits))
    return builder.sitofp(
        builder.ashr(difference, _fill_constant(tile.bits, tile.mantissa_bits)), tile.vector
    )


@_declare_elementwise
def pack_indices(builder: Any, tile: Tile, value: Any, index_bits: Any) -> Any:
    """A positive `value`, rounded, with `index_bits` in its low bits: it sorts by value, then by index."""
    rounded = builder.add(builder.bitcast(value, tile.bits), _fill_constant(tile.bits, 2**INDEX_BITS // 2))
    high_bits = builder.and_(rounded, _fill_constant(tile.bits, -(2**INDEX_BITS)))
    return builder.bitcast(builder.or_(high_bits, builder.bitcast(index_bits, tile.bits)), tile.vector)


@intrinsic
def get_lane_count(_: Any, array: Any) -> Any:
    """The number of values in one vector, for an array or a dtype."""
    return types.intp(array), lambda *_: cgutils.intp_t(Tile(array.dtype, 1).lane_count)


@intrinsic(prefer_literal=True)
def fill(_: Any, array: Any, value: Any, height: Any) -> Any:
    """A tile of `value`, with the dtype of `array`. Every `height` is a compile-time constant."""
    tile = Tile(array.dtype, height.literal_value)

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.pack_array(
            builder, _get_vectors(context, builder, arguments[1], signature.args[1], tile)
        )

    return tile(array, value, height), generate_code


def _generate_load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    tile = signature.return_type
    pointers = _get_pointers(context, builder, signature, arguments, tile.height)
    vectors = [
        builder.load(builder.bitcast(pointer, tile.vector.as_pointer()), align=4) for pointer in pointers
    ]
    return cgutils.pack_array(builder, vectors)


@intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """The vector that starts at `array[row, column]`."""
    return Tile(array.dtype, 1)(array, row, column), _generate_load


@intrinsic(prefer_literal=True)
def load_tile(_: Any, array: Any, row: Any, column: Any, height: Any) -> Any:
    """The vectors that start at `array[row + i, column]`."""
    return Tile(array.dtype, height.literal_value)(array, row, column, height), _generate_load


@intrinsic(prefer_literal=True)
def broadcast(_: Any, array: Any, row: Any, column: Any, height: Any) -> Any:
    """The tile whose vector i has `array[row + i, column]` in every lane."""
    tile = Tile(array.dtype, height.literal_value)

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointers = _get_pointers(context, builder, signature, arguments, tile.height)
        vectors = [_broadcast_scalar(builder, builder.load(pointer), tile.vector) for pointer in pointers]
        return cgutils.pack_array(builder, vectors)

    return tile(array, row, column, height), generate_code


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, tile: Any) -> Any:
    """Write vector i of `tile` from `array[row + i, column]` on."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointers = _get_pointers(context, builder, signature, arguments, tile.height)
        for pointer, vector in zip(pointers, cgutils.unpack_tuple(builder, arguments[3]), strict=True):
            builder.store(vector, builder.bitcast(pointer, vector.type.as_pointer()), align=4)

    return types.none(array, row, column, tile), generate_code


@intrinsic
def store_sums(_: Any, array: Any, row: Any, column: Any, tile: Any) -> Any:
    """Write the lane sum of vector i of `tile` to `array[row, column + i]`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        sums = _sum_each_vector(builder, cgutils.unpack_tuple(builder, arguments[3]))
        [pointer] = _get_pointers(context, builder, signature, arguments, 1)
        builder.store(sums, builder.bitcast(pointer, sums.type.as_pointer()), align=4)

    return types.none(array, row, column, tile), generate_code


@intrinsic
def sum_lanes(_: Any, tile: Any) -> Any:
    """The sum of all values of `tile`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total = reduce(builder.fadd, cgutils.unpack_tuple(builder, arguments[0]))
        return builder.extract_element(_sum_each_vector(builder, [total]), cgutils.int32_t(0))

    return tile.dtype(tile), generate_code


@intrinsic
def split_tile(_: Any, tile: Any) -> Any:
    """The vectors of `tile`, as a tuple."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors = [
            cgutils.pack_array(builder, [vector]) for vector in cgutils.unpack_tuple(builder, arguments[0])
        ]
        return context.make_tuple(builder, signature.return_type, vectors)

    return types.UniTuple(Tile(tile.dtype, 1), tile.height)(tile), generate_code


@intrinsic
def is_any_less(_: Any, first: Any, second: Any) -> Any:
    """Whether any lane of the vector `first` is below that of `second`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = builder.fcmp_ordered("<", *(builder.extract_value(argument, 0) for argument in arguments))
        mask = builder.bitcast(lanes, ir.IntType(first.lane_count))
        return builder.icmp_unsigned("!=", mask, mask.type(0))

    return types.boolean(first, second), generate_code
