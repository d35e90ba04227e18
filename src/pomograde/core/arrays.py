"""Names for array types. Docstrings give the shapes."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

# OpenCV's stubs return arrays of any number type, so the element type is stated by the name alone.
Bytes: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[Any]
