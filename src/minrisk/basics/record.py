"""The base of every value that is stored in a policy file: frozen, and validated where it enters."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, ValidationError

from minrisk.basics.arrays import Floats, Ints, frozen


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True, defer_build=True
    )

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some fields changed. Unlike `model_copy`, it drops cached properties."""
        return type(self)(**({name: getattr(self, name) for name in type(self).model_fields} | changes))

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and isinstance(other, Record) and self.model_dump() == other.model_dump()


class Figures(Record):
    """A record whose fields can also be read as keys."""

    def __getitem__(self, key: str) -> Any:
        if key not in type(self).model_fields and key not in type(self).model_computed_fields:
            raise KeyError(key)
        return getattr(self, key)


def records_in(value: object) -> Iterator[Record]:
    """The value, if it is a record, and every record that it holds at any depth."""
    if isinstance(value, Record):
        yield value
        value = [getattr(value, name) for name in type(value).model_fields]
    if isinstance(value, tuple | list):
        for item in value:
            yield from records_in(item)


def require(condition: object, rule: str) -> None:
    """For validators: refuse a record that breaks `rule`."""
    if not condition:
        raise ValueError(rule)


def first_problem(error: ValidationError) -> str:
    """Where a record is wrong and why, as `key.key: reason`."""
    problem = error.errors()[0]
    reason = problem["msg"].removeprefix("Value error, ")
    return f"{'.'.join(map(str, problem['loc']))}: {reason}" if problem["loc"] else reason


def _array(value: Any, dimensions: int, whole: bool = False) -> Any:
    array = np.asarray(value)
    if array.size == 0 and array.ndim < dimensions:
        array = array.reshape(array.shape + (0,) * (dimensions - array.ndim))
    kinds, what = ("iu", "whole numbers") if whole else ("iuf", "numbers")
    require(array.size == 0 or array.dtype.kind in kinds, f"must hold {what} only")
    require(array.ndim == dimensions, f"must have {dimensions} dimension(s), not {array.ndim}")
    require(array.size == 0 or np.isfinite(array).all(), "must hold finite numbers only")
    return frozen(array, np.intp if whole else np.float64)


_AS_LISTS = PlainSerializer(lambda array: array.tolist())
Vector = Annotated[Floats, PlainValidator(partial(_array, dimensions=1)), _AS_LISTS]
Matrix = Annotated[Floats, PlainValidator(partial(_array, dimensions=2)), _AS_LISTS]
Tensor = Annotated[Floats, PlainValidator(partial(_array, dimensions=3)), _AS_LISTS]
IntVector = Annotated[Ints, PlainValidator(partial(_array, dimensions=1, whole=True)), _AS_LISTS]
