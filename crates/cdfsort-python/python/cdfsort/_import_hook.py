"""Runs a function once the program has imported a module, without importing that module."""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any, cast


def call_after_import(module_name: str, callback: Callable[[], None]) -> None:
    """Call `callback` now if `module_name` is imported, and otherwise at the end of its import."""
    if sys.modules.get(module_name) is not None:
        callback()
    else:
        sys.meta_path.insert(0, _WatchingFinder(module_name, callback))


class _WatchingFinder:
    """Finds one module through the other finders, and wraps its loader."""

    def __init__(self, module_name: str, callback: Callable[[], None]) -> None:
        self._module_name = module_name
        self._callback = callback
        self._is_active = True

    def find_spec(self, name: str, path: Any, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != self._module_name or not self._is_active:
            return None
        # The search below reaches this finder again. The import lock keeps other threads out meanwhile.
        self._is_active = False
        try:
            spec = find_spec(name)
        finally:
            self._is_active = True
        if spec is None or spec.loader is None:
            return None
        spec.loader = cast(Any, _NotifyingLoader(spec.loader, self._finish))
        return spec

    def _finish(self) -> None:
        # Removing this finder from `sys.meta_path` could make an import on another thread skip a finder.
        self._is_active = False
        self._callback()


class _NotifyingLoader:
    """Behaves as `loader`, and calls `callback` after the module has run."""

    def __init__(self, loader: Any, callback: Callable[[], None]) -> None:
        self._loader = loader
        self._callback = callback

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._callback()
