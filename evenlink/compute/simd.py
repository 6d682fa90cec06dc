"""Vectors of 32 floats for kernels, held in registers.

LLVM does not keep a short row in registers across a loop by itself. It splits these vectors to
suit the processor, so they run anywhere. Rows that use them are padded to a multiple of `LANES`.

Rows are float32, or int16 in fixed point, which `load` and `store` convert. A fixed-point row of
32 numbers is one cache line, so a kernel that reads rows at random waits half as long for them.

Such a kernel also prefetches the row that it will need `_LOOK_AHEAD` steps later. Each has its own
distance, from 16 to 32, meant to cover one wait for memory. No comparison of distances was kept.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from evenlink.arrays import Array, Floats
from evenlink.compute import spilling
from evenlink.compute.kernels import inline, kernel

LANES = 32
"""The default number of dimensions, so that a usual row is one vector."""
_CACHE_LINE = 64
_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FIXED_VECTOR = ir.VectorType(ir.IntType(16), LANES)
_FIXED_ONE = 2048.0
"""Fixed-point numbers reach ±16, far past the coordinates of any trained vector."""
_FIXED_LIMIT = 32767.0
_ROW_TYPES = types.float32, types.int16


def zero_rows(count: int, dimensions: int, dtype: type = np.float32) -> Array:
    """Zeros of shape (count, dimensions rounded up to `LANES`). Each row starts on a cache line."""
    width = -(-dimensions // LANES) * LANES
    return spilling.zeros((count, width), dtype)


@kernel
def empty_rows(count: int, width: int) -> Floats:
    """Scratch rows for a kernel, aligned likewise."""
    memory = np.empty(count * width + _CACHE_LINE, np.float32)
    skip = (_CACHE_LINE - int(memory.ctypes.data % _CACHE_LINE)) // 4
    return memory[skip : skip + count * width].reshape(count, width)


def padded(vectors: Floats) -> Floats:
    """A copy of `vectors` (nodes, dimensions) in rows like those of `zero_rows`."""
    rows = zero_rows(*vectors.shape)
    rows[:, : vectors.shape[1]] = vectors
    return rows


def converted(rows: Array, dtype: type) -> Array:
    """A copy of padded rows as float32, or as int16: multiples of 1/2048 between −16 and 16."""
    copy = zero_rows(len(rows), rows.shape[1], dtype)
    _copy_rows(rows, copy)
    return copy


class Vector(types.Type):  # type: ignore[misc]
    """numba's type for `LANES` floats. The functions below tell it how to compile them."""

    def __init__(self) -> None:
        super().__init__("Vector")


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


register_model(Vector)(_VectorModel)
_vector = Vector()


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Where `rows[row, column]` lies, for the first three arguments."""
    rows = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = [context.cast(builder, arguments[i], signature.args[i], types.intp) for i in (1, 2)]
    pointer = cgutils.get_item_pointer(context, builder, signature.args[0], rows, index)
    stored = _FIXED_VECTOR if signature.args[0].dtype == types.int16 else _VECTOR
    return builder.bitcast(pointer, stored.as_pointer())


def _spread(builder: Any, number: Any) -> Any:
    lane = builder.insert_element(_VECTOR(None), number, _INT(0))
    return builder.shuffle_vector(lane, lane, ir.VectorType(_INT, LANES)(None))


def _load(_: Any, rows: Any, row: Any, column: Any) -> Any:
    """`rows[row, column : column + LANES]`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = builder.load(_address(context, builder, signature, arguments), align=2)
        if rows.dtype == types.float32:
            return value
        value = builder.sitofp(value, _VECTOR)
        return builder.fmul(value, _VECTOR(1 / _FIXED_ONE), flags=("contract",))

    return (_vector(rows, row, column), build) if rows.dtype in _ROW_TYPES else None


def _store(_: Any, rows: Any, row: Any, column: Any, value: Any) -> Any:
    """`rows[row, column : column + LANES] = value`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        value = arguments[3] if rows.dtype == types.float32 else _to_fixed(builder, arguments[3])
        builder.store(value, _address(context, builder, signature, arguments), align=2)

    return (types.void(rows, row, column, value), build) if rows.dtype in _ROW_TYPES else None


def _to_fixed(builder: Any, value: Any) -> Any:
    value = builder.fmul(value, _VECTOR(_FIXED_ONE))
    for comparison, limit in ("<", _VECTOR(_FIXED_LIMIT)), (">", _VECTOR(-_FIXED_LIMIT)):
        value = builder.select(builder.fcmp_ordered(comparison, value, limit), value, limit)
    kind = ir.FunctionType(_VECTOR, [_VECTOR])
    nearest = cgutils.get_or_insert_function(builder.module, kind, f"llvm.rint.v{LANES}f32")
    return builder.fptosi(builder.call(nearest, [value]), _FIXED_VECTOR)


def _gather(_: Any, values: Any, indices: Any, row: Any, column: Any) -> Any:
    """`values[indices[row, column : column + LANES]]`, of float32 or unsigned values."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table = context.make_array(values)(context, builder, arguments[0]).data
        rows = context.make_array(indices)(context, builder, arguments[1])
        at = [context.cast(builder, arguments[i], signature.args[i], types.intp) for i in (2, 3)]
        first_index = cgutils.get_item_pointer(context, builder, indices, rows, at)
        gathered = ir.VectorType(context.get_data_type(values.dtype), LANES)(None)
        for lane in map(_INT, range(LANES)):
            index = builder.load(builder.gep(first_index, [lane]))
            value = builder.load(builder.gep(table, [index]))
            gathered = builder.insert_element(gathered, value, lane)
        return gathered if values.dtype == types.float32 else builder.uitofp(gathered, _VECTOR)

    is_contiguous = values.layout == indices.layout == "C"
    return (_vector(values, indices, row, column), build) if is_contiguous else None


def _prefetch(_: Any, rows: Any, row: Any, column: Any) -> Any:
    """Start fetching the cache line of `rows[row, column]`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        where = builder.bitcast(_address(context, builder, signature, arguments), kind.args[0])
        builder.call(function, [where, _INT(0), _INT(3), _INT(1)])

    return types.void(rows, row, column), build


def _splat(_: Any, number: Any) -> Any:
    """The number in every lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = context.cast(builder, arguments[0], signature.args[0], types.float32)
        return _spread(builder, value)

    return _vector(number), build


def _total(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, [ir.FloatType()(-0.0), arguments[0]], fastmath=("reassoc",))

    return types.float32(value), build


def _first(_: Any, value: Any, count: Any) -> Any:
    """Keep the first `count` lanes, and make the rest 0."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        count = context.cast(builder, arguments[1], signature.args[1], types.float32)
        kept = builder.fcmp_ordered("<", _VECTOR(list(range(LANES))), _spread(builder, count))
        return builder.select(kept, arguments[0], _VECTOR(None))

    return _vector(value, count), build


def _lanewise(instruction: str) -> Any:
    def typed(_: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=("contract",))

        return _vector(left, right), build

    return intrinsic(typed)


def _choosing(comparison: str) -> Any:
    def typed(_: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.select(builder.fcmp_ordered(comparison, *arguments), *arguments)

        return _vector(left, right), build

    return intrinsic(typed)


load = intrinsic(_load)
store = intrinsic(_store)
gather = intrinsic(_gather)
prefetch = intrinsic(_prefetch)
splat = intrinsic(_splat)
total = intrinsic(_total)
first = intrinsic(_first)
add = _lanewise("fadd")
subtract = _lanewise("fsub")
multiply = _lanewise("fmul")
divide = _lanewise("fdiv")
lesser = _choosing("<")
greater = _choosing(">")


@inline
def multiply_add(left: Any, right: Any, addend: Any) -> Any:
    return add(multiply(left, right), addend)


@inline
def sigmoid(logits: Any) -> Any:
    """The sigmoid to within 1e-5. exp(−x) is a series for exp(−x / 32), squared five times."""
    x = multiply(lesser(greater(logits, splat(-20)), splat(20)), splat(-1 / 32))
    power = multiply_add(x, splat(1 / 24), splat(1 / 6))
    for coefficient in (0.5, 1.0, 1.0):
        power = multiply_add(x, power, splat(coefficient))
    for _ in range(5):
        power = multiply(power, power)
    return divide(splat(1), add(splat(1), power))


@inline
def prefetch_row(rows: Array, row: int) -> None:
    """Start fetching a row's first `LANES` numbers; the hardware follows on from there."""
    prefetch(rows, row, 0)
    if rows.itemsize * LANES > _CACHE_LINE:
        prefetch(rows, row, LANES // 2)


@inline
def copy_row(source: Array, row: int, target: Array, to: int) -> None:
    """`target[to] = source[row]`."""
    for column in range(0, source.shape[1], LANES):
        store(target, to, column, load(source, row, column))


@inline
def squared_distance(left: Array, u: Any, right: Array, v: Any) -> Any:
    """‖left[u] − right[v]‖²."""
    gap = subtract(load(left, u, 0), load(right, v, 0))
    squares = multiply(gap, gap)
    if left.shape[1] > LANES:
        for column in range(LANES, left.shape[1], LANES):
            gap = subtract(load(left, u, column), load(right, v, column))
            squares = multiply_add(gap, gap, squares)
    return total(squares)


@kernel
def _copy_rows(source: Array, target: Array) -> None:
    for row in range(len(source)):
        copy_row(source, row, target, row)
