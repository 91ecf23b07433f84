"""What cdfsort needs of each array library."""

from abc import ABC, abstractmethod
from typing import Any, Literal, Protocol

from .. import _native

Operation = Literal["sort", "argsort"]


class Array(Protocol):
    """A NumPy, PyTorch, CuPy or JAX array."""

    def __dlpack_device__(self) -> Any: ...


class Library(ABC):
    """The operations on one library's arrays."""

    @abstractmethod
    def check_keys(self, x: Any) -> None:
        """Raise if this library's array `x` does not hold keys."""

    @abstractmethod
    def run_operation(self, operation: Operation, x: Any, descending: bool, model: str | None) -> Any:
        """The result of the public function `operation`, for keys `x` that have been checked."""

    @abstractmethod
    def export_on_host(self, x: Any) -> object:
        """`x`'s keys, dense and in host memory, as a DLPack argument for `_native`."""

    @abstractmethod
    def from_numpy(self, values: Any, like: Any) -> Any:
        """A NumPy array as an array of this library, on the device of `like`."""


class EagerLibrary(Library):
    """A library whose arrays cdfsort allocates, and passes to `_native` through DLPack."""

    @abstractmethod
    def make_contiguous(self, x: Any, *, copy: bool = False) -> Any:
        """`x`, or a copy if it is not contiguous, aligned and in native byte order."""

    @abstractmethod
    def allocate_like(self, like: Any, length: int, dtype: str | None = None) -> Any:
        """An uninitialised array, by default of the type of `like`, on its device, which must be current."""

    @abstractmethod
    def export_dlpack(self, x: Any) -> object:
        """`x` as a DLPack argument for `_native`, with no stream synchronised."""

    def export_on_host(self, x: Any) -> object:
        return self.export_dlpack(self.make_contiguous(x))

    def run_on_host(self, operation: Operation, x: Any, descending: bool, model: str | None) -> Any:
        """Run `operation` on the host array `x`. The result is in native byte order."""
        keys = self.make_contiguous(x, copy=operation == "sort")
        if operation == "sort":
            _native.sort_host(self.export_dlpack(keys), descending, model)
            return keys
        indices = self.allocate_like(keys, keys.shape[0], "int64")
        _native.argsort_host(self.export_dlpack(keys), self.export_dlpack(indices), descending, model)
        return indices


# The array types that need no `isinstance` test. Each library's module adds its own.
LIBRARIES_BY_TYPE: dict[type, Library] = {}


def build_dtype_error(dtype: object) -> TypeError:
    return TypeError(f"cdfsort cannot sort keys of type {dtype}; the types are {', '.join(_native.DTYPES)}")
