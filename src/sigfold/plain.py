"""Values that are stored as JSON."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, TypeAdapter
from pydantic_core import core_schema

from sigfold.arrays import Floats, Ints


class PlainData(BaseModel):
    """Checked once, then trusted; written as JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


def _array_of(dtype: type) -> PlainValidator:
    return PlainValidator(lambda values: np.asarray(values, dtype))


_AS_LIST = PlainSerializer(lambda values: values.tolist())
StoredFloats = Annotated[Floats, _array_of(float), _AS_LIST]
StoredInts = Annotated[Ints, _array_of(np.int64), _AS_LIST]


@dataclass(frozen=True, eq=False)
class OneOf:
    """Annotates a base class. Its instances are stored with their class's `name`, under `key`."""

    key: str
    types: Sequence[type[Any]]

    def __get_pydantic_core_schema__(self, *_: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(
            self._restored,
            serialization=core_schema.plain_serializer_function_ser_schema(self._stored),
        )

    def _restored(self, record: Any) -> Any:
        if not isinstance(record, dict):
            return record
        for each in self.types:
            if each.name == record.get(self.key):
                own = {name: value for name, value in record.items() if name != self.key}
                return _adapter(each).validate_python(own)
        raise ValueError(f"there is no {self.key} {record.get(self.key)!r}")

    def _stored(self, value: Any) -> dict[str, Any]:
        return {self.key: value.name, **_adapter(type(value)).dump_python(value, mode="json")}


_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


Column = list[float | None]  # Values with gaps, since JSON has no NaN.
