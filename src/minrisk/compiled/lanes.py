"""Vector instructions for the kernels.

Left to itself, Numba vectorises across rows, with gathers that are slower than plain loads. These put one row's actions
or trees side by side instead. LLVM turns a vector of any length into what the processor has.
"""

from typing import Any

from llvmlite import ir
from numba import intp, void
from numba.core import cgutils
from numba.extending import intrinsic

from minrisk.compiled import GROVE_TREES

_DOUBLE, _WORD, _INDEX = ir.DoubleType(), ir.IntType(32), ir.IntType(64)


@intrinsic
def least_regret_at(_: Any, by_class: Any, proba: Any, row: Any, tie: Any, rounding: Any) -> Any:
    """The first action that ties with the least on a row of the contiguous `proba`; −1 if that is no probabilities.

    `by_class[j][i]` is the regret of action i. It is a tuple of tuples, so that its shape is known when compiling.
    """
    classes, actions = len(by_class), len(by_class[0])
    # The lanes beyond the last action repeat it, and so are never the first.
    lanes = 1 << (actions - 1).bit_length()

    def generate(context: Any, build: Any, signature: Any, given: Any) -> Any:
        table, array, row, tie, rounding = given
        data = context.make_array(proba)(context, build, array).data
        first = build.gep(data, [build.mul(row, _INDEX(classes))])
        risks = ir.VectorType(_DOUBLE, lanes)(None)
        for j in range(classes):
            regrets = _vector(build, [build.extract_value(table, [j, min(i, actions - 1)]) for i in range(lanes)])
            share = _vector(build, [build.load(build.gep(first, [_INDEX(j)]))] * lanes)
            risks = build.fadd(risks, build.fmul(regrets, share, flags=["contract"]), flags=["contract"])
        bound = build.fmul(_least(build, risks), _vector(build, [build.fadd(_DOUBLE(1), tie)] * lanes))
        tied = build.zext(_bits(build, build.fcmp_ordered("<=", risks, bound)), _INDEX)

        shares = _load(build, first, classes)
        any_negative = _bits(build, build.fcmp_ordered("<", shares, shares.type(None)))
        excess = _call(build, f"llvm.vector.reduce.fadd.v{classes}f64", [_DOUBLE(-1), shares], ["reassoc"])
        sums_to_one = build.fcmp_ordered("<=", _call(build, "llvm.fabs.f64", [excess]), rounding)
        is_valid = build.and_(sums_to_one, build.icmp_unsigned("==", any_negative, any_negative.type(0)))
        return build.select(is_valid, build.cttz(tied, cgutils.false_bit), _INDEX(-1))

    return intp(by_class, proba, intp, tie, rounding), generate


@intrinsic
def spare(_: Any, alive: Any, spared: Any, rows: Any) -> Any:
    """alive[:] = the bitwise and of spared[rows]. All three are contiguous, and a row has a word for each tree."""
    lanes = GROVE_TREES

    def generate(context: Any, build: Any, signature: Any, given: Any) -> Any:
        result, table, listed = (
            context.make_array(kind)(context, build, one)
            for kind, one in zip((alive, spared, rows), given, strict=True)
        )
        so_far = cgutils.alloca_once_value(build, ir.VectorType(_WORD, lanes)([-1] * lanes))
        with cgutils.for_range(build, listed.nitems) as loop:
            row = build.zext(build.load(build.gep(listed.data, [loop.index])), _INDEX)
            bits = _load(build, build.gep(table.data, [build.mul(row, _INDEX(lanes))]), lanes)
            build.store(build.and_(build.load(so_far), bits), so_far)
        build.store(build.load(so_far), build.bitcast(result.data, so_far.type), align=4)
        return context.get_dummy_value()

    return void(alive, spared, rows), generate


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set. There must be one."""
    return bits(bits), lambda context, build, signature, given: build.cttz(given[0], cgutils.true_bit)


def _vector(build: Any, values: list[Any]) -> Any:
    vector = ir.VectorType(values[0].type, len(values))(None)
    for lane, value in enumerate(values):
        vector = build.insert_element(vector, value, _WORD(lane))
    return vector


def _load(build: Any, first: Any, lanes: int) -> Any:
    return build.load(build.bitcast(first, ir.VectorType(first.type.pointee, lanes).as_pointer()), align=4)


def _least(build: Any, vector: Any) -> Any:
    """The least of its lanes, in each of them."""
    lanes, step = vector.type.count, 1
    while step < lanes:
        swapped = build.shuffle_vector(vector, vector, ir.VectorType(_WORD, lanes)([i ^ step for i in range(lanes)]))
        vector = build.select(build.fcmp_ordered("<", swapped, vector), swapped, vector)
        step *= 2
    return vector


def _bits(build: Any, truths: Any) -> Any:
    return build.bitcast(truths, ir.IntType(truths.type.count))


def _call(build: Any, name: str, given: list[Any], fastmath: list[str] | None = None) -> Any:
    function = cgutils.get_or_insert_function(build.module, ir.FunctionType(_DOUBLE, [one.type for one in given]), name)
    return build.call(function, given, fastmath=fastmath or ())
