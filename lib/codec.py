"""Turn the project's values into plain lists, which JSON or marshal can store, and back.

Values are stored by column: a thousand calls become one list for each field, which Python handles without a loop.
Decoding imports nothing, and builds only containers and the project's own records and enums.
"""

from __future__ import annotations

import re
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache, partial
from itertools import chain, islice, repeat
from operator import attrgetter
from typing import Any

Column = list[Any]  # a tag, then what that kind of value needs

_PLAIN = frozenset({str, int, float, bool, type(None)})
_SERIES = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_TABLES = {kind.__name__: kind for kind in (dict, Counter)}
_PACKAGES = ("lib", "pixel_retro")


def encode(value: object) -> Column:
    """Return a value as lists of strings and numbers. Raise TypeError for a kind that could not be rebuilt.

    >>> decode(encode({"a": (1, None), "b": frozenset([b"x"])}))
    {'a': (1, None), 'b': frozenset({b'x'})}
    """
    return _column([value])


def decode(encoded: Any) -> Any:
    """Rebuild a value. Raise ValueError if it is damaged, or if its records have other fields today."""
    try:
        [value] = _values(encoded)
    except (TypeError, LookupError, AttributeError, RecursionError, re.error) as error:
        raise ValueError(f"not a stored value: {error}") from None
    return value


def _column(values: Sequence[Any]) -> Column:
    kinds = set(map(type, values))
    if kinds <= _PLAIN:
        return ["plain", values]
    if len(kinds) > 1:
        order = {kind: index for index, kind in enumerate(dict.fromkeys(map(type, values)))}
        parts = [_column([value for value in values if type(value) is kind]) for kind in order]
        return ["mixed", list(map(order.__getitem__, map(type, values))), parts]
    [kind] = kinds
    if kind in _SERIES.values():
        ordered = values if kind in (list, tuple) else map(partial(sorted, key=repr), values)
        return [kind.__name__, list(map(len, values)), _column(list(chain.from_iterable(ordered)))]
    if kind in _TABLES.values():
        return [kind.__name__, _column(list(map(list, values))), _column([list(one.values()) for one in values])]
    if kind is bytes:
        return ["bytes", [value.decode("latin-1") for value in values]]
    if kind is re.Pattern:
        return ["pattern", [value.pattern for value in values], [value.flags for value in values]]
    name, names = _describe(kind)
    if issubclass(kind, Enum):
        return ["enum", name, list(map(attrgetter("_name_"), values))]
    columns = zip(*values) if issubclass(kind, tuple) else (list(map(attrgetter(one), values)) for one in names)
    return ["record", name, names, list(map(_column, columns))]


def _values(column: Column) -> Any:
    tag = column[0]
    if tag == "plain":
        return column[1]
    if tag == "record":
        kind, names = _find(column[1])
        if names != column[2]:
            raise ValueError(f"{column[1]} has other fields now")
        parts = map(_values, column[3])
        return map(tuple.__new__, repeat(kind), zip(*parts)) if issubclass(kind, tuple) else map(kind, *parts)
    if tag == "enum":
        return map(_find(column[1])[0]._member_map_.__getitem__, column[2])
    if tag == "mixed":
        return map(next, map([iter(_values(part)) for part in column[2]].__getitem__, column[1]))
    if tag == "bytes":
        return [text.encode("latin-1") for text in column[1]]
    if tag == "pattern":
        return map(re.compile, column[1], column[2])
    if tag in _TABLES:
        return map(_TABLES[tag], map(dict, map(zip, _values(column[1]), _values(column[2]))))
    return map(_SERIES[tag], map(islice, repeat(iter(_values(column[2]))), column[1]))


@cache
def _describe(kind: Any) -> tuple[str, list[str]]:
    """Return the full name of one of the project's classes, and its fields."""
    if kind.__module__.partition(".")[0] in _PACKAGES and kind.__name__ == kind.__qualname__:
        name = f"{kind.__module__}:{kind.__name__}"
        if issubclass(kind, Enum):
            return name, []
        if issubclass(kind, tuple):
            return name, list(kind._fields)
        if is_dataclass(kind) and all(field.init for field in fields(kind)):
            return name, [field.name for field in fields(kind)]
    raise TypeError(f"a {kind.__module__}.{kind.__qualname__} cannot be stored")


@cache
def _find(name: str) -> tuple[Any, list[str]]:
    module, _, attribute = name.partition(":")
    kind = vars(sys.modules[module])[attribute]
    return kind, _describe(kind)[1]
