# Arrays are dense and one-dimensional, and cross as DLPack capsules or through DLPack's C exchange API.

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, final

_T = TypeVar("_T")

__version__: str
DTYPES: tuple[str, ...]
MODELS: tuple[str, ...]
XLA_HANDLERS: dict[str, object]

class GpuError(RuntimeError): ...

@final
class FittedCdf:
    def __new__(cls, keys: object, model: str | None, buckets: int, seed: int) -> FittedCdf: ...
    def predict(self, values: object, fractions: object) -> None: ...
    @property
    def model(self) -> str: ...
    @property
    def knots(self) -> int: ...
    @property
    def nbytes(self) -> int: ...

def sort_host(keys: object, descending: bool, model: str | None) -> None: ...
def argsort_host(keys: object, indices: object, descending: bool, model: str | None) -> None: ...
def normalize_model(model: str | None) -> str: ...
def enqueue_on_device(
    operation: str,
    keys: object,
    output: object,
    scratch: object | None,
    ordinal: int,
    stream: int,
    descending: bool,
    model: str | None,
) -> None: ...
def compute_scratch_bytes(
    operation: str, dtype_name: str, length: int, ordinal: int, stream: int, model: str | None
) -> int: ...
def call_preserving_context(function: Callable[[], _T]) -> _T: ...
def add_nvrtc_directory(directory: Path) -> None: ...
