"""The state of the trackers as bytes, so that a new day does not cost all the earlier days again.

The bytes are an ``.npz`` archive of the arrays, and of a JSON tree for the rest. Reading them only
sets attributes: unlike pickle, it calls no function that the bytes name. They are read only by the
version that wrote them, since another version starts a new lot.
"""

import io
import json
import sys
from collections.abc import Callable
from enum import Enum
from typing import Any

import numpy as np

from pomograde.core.view import View

_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset, dict)}


def dump_state(state: object, reference: Callable[[View], object]) -> bytes:
    """Pack numbers, text, arrays, collections and pomograde's own objects.

    A view for which `reference` returns a value is replaced by that value, to save its pixels.
    """
    arrays: list[Any] = []

    def encode(value: Any) -> object:
        kind = type(value)
        if value is None or kind in (bool, int, float, str):
            return value
        if kind is complex:
            return ["complex", value.real, value.imag]
        if isinstance(value, np.ndarray | np.generic):
            arrays.append(value)
            return ["array", len(arrays) - 1]
        if kind in _COLLECTIONS.values():
            return [kind.__name__, *map(encode, value.items() if kind is dict else value)]
        if kind is View and (stored := reference(value)):
            return ["view", stored]
        _own_class(kind.__module__, kind.__name__)
        return ["object", kind.__module__, kind.__name__, encode(_contents(value))]

    tree, file = np.frombuffer(json.dumps(encode(state)).encode(), np.uint8), io.BytesIO()
    np.savez(file, *arrays, tree=tree)
    return file.getvalue()


def load_state(packed: bytes, view: Callable[[Any], View]) -> Any:
    """The inverse of `dump_state`. `view` is the inverse of its `reference`."""
    archive = np.load(io.BytesIO(packed), allow_pickle=False)

    def decode(node: Any) -> Any:
        match node:
            case ["complex", real, imaginary]:
                return complex(real, imaginary)
            case ["array", number]:
                return archive[f"arr_{number}"][()]
            case ["view", stored]:
                return view(stored)
            case ["object", module, name, contents]:
                return _rebuilt(_own_class(module, name), decode(contents))
            case [collection, *items]:
                return _COLLECTIONS[collection](map(decode, items))
        return node

    return decode(json.loads(archive["tree"].tobytes()))


def _own_class(module: str, name: str) -> type:
    kind = getattr(sys.modules.get(module), name, None)
    if not (isinstance(kind, type) and kind.__module__.startswith("pomograde.")):
        raise TypeError(f"a checkpoint cannot hold a {module}.{name}")
    return kind


def _contents(value: Any) -> object:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, tuple):
        return tuple(value)
    return {name: getattr(value, name) for name in getattr(value, "__slots__", ()) or vars(value)}


def _rebuilt(kind: type, contents: Any) -> object:
    if issubclass(kind, Enum):
        return kind(contents)
    if issubclass(kind, tuple):
        return tuple.__new__(kind, contents)
    value: object = object.__new__(kind)
    for name, attribute in contents.items():
        object.__setattr__(value, name, attribute)  # The class may be frozen.
    return value
