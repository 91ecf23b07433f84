"""The hook that registers the PyTorch operators whichever package is imported first."""

import importlib
import sys
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec

import pytest
from cdfsort._import_hook import call_after_import


@pytest.fixture
def module_path(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "watched_module.py"
    sys.modules.pop("watched_module", None)


def test_the_callback_runs_once_after_a_successful_import(module_path):
    values = []
    call_after_import("watched_module", lambda: values.append(sys.modules["watched_module"].VALUE))
    assert find_spec("watched_module") is None
    module_path.write_text("raise ImportError('broken module')")
    importlib.invalidate_caches()
    assert find_spec("watched_module").loader.get_filename() == str(module_path)
    with pytest.raises(ImportError, match="broken module"):
        importlib.import_module("watched_module")
    assert values == []

    module_path.write_text("VALUE = 7")
    module = importlib.import_module("watched_module")
    assert type(module.__loader__) is type(module.__spec__.loader) is SourceFileLoader
    importlib.reload(module)
    assert values == [7]


def test_the_callback_runs_at_once_for_an_imported_module():
    values = []
    call_after_import("pytest", lambda: values.append(7))
    assert values == [7]
