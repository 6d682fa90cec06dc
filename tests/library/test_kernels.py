import importlib
import sys

import numba
import numpy as np

from evenlink.compute import simd
from evenlink.compute.kernels import kernel


def test_a_kernel_is_compiled_again_only_when_a_helper_that_it_imports_changes(
    tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(name, decorator, body, imports=""):
        header = f"from evenlink.compute.kernels import {decorator}\n{imports}\n"
        (tmp_path / f"{name}.py").write_text(f"{header}@{decorator}\ndef {name}():\n    {body}\n")

    def load():
        importlib.invalidate_caches()
        for name in "unrelated", "inner", "middle", "outer":
            monkeypatch.delitem(sys.modules, name, raising=False)
            module = importlib.import_module(name)
        return module.outer(), bool(module.outer.stats.cache_hits)

    write("unrelated", "inline", "return 0")
    write("inner", "inline", "return 1")
    write("middle", "inline", "return inner()", "from inner import inner")
    write("outer", "kernel", "return middle()", "from middle import middle")
    assert load() == (1, False)
    write("unrelated", "inline", "return 7")
    assert load() == (1, True)
    write("inner", "inline", "return 2")
    assert load() == (2, False)


def test_a_kernel_runs_where_no_cache_can_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "file" / "cache"))
    monkeypatch.setattr(numba.config, "CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")

    @kernel
    def doubled(number):
        return 2 * number

    assert doubled(4) == 8


def test_fixed_point_rows_round_to_the_nearest_and_never_wrap_around():
    rows = simd.padded(np.random.default_rng(0).normal(0, 10, (50, 40)))
    again = simd.converted(simd.converted(rows, np.int16), np.float32)
    np.testing.assert_array_equal(again, np.rint(rows * 2048).clip(-32767, 32767) / 2048)
