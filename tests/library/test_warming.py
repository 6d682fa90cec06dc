"""After the warm-up, no request and no job waits for the compiler."""

import importlib
import multiprocessing
import pkgutil
import sys
from concurrent.futures import ProcessPoolExecutor
from inspect import ismodule

import pytest
from numba.extending import is_jitted

import evenlink
from evenlink.warming import warm_up


def called_by(function):
    """The compiled functions that it names, by themselves or as members of a module."""
    names = function.__code__.co_names
    named = [function.__globals__.get(name) for name in names]
    named += [vars(each).get(name) for each in named if ismodule(each) for name in names]
    return filter(is_jitted, named)


def missed_kernels():
    """The names of the kernels that the warm-up runs neither itself nor through another."""
    warm_up()
    assert "sklearn" not in sys.modules, "every start would wait for it"
    names = [module.name for module in pkgutil.walk_packages(evenlink.__path__, "evenlink.")]
    modules = [importlib.import_module(name) for name in names]
    compiled = {value for module in modules for value in vars(module).values() if is_jitted(value)}
    missed = {function for function in compiled if not function.signatures}
    # A function that comes from the cache holds those that it calls, which so stay unloaded.
    callers = list(compiled - missed)
    while callers:
        called = missed.intersection(called_by(callers.pop().py_func))
        missed -= called
        callers += called
    kernels = (function for function in missed if function.targetoptions.get("nogil"))
    return sorted(f"{kernel.__module__}.{kernel.__name__}" for kernel in kernels)


@pytest.mark.slow
def test_the_warm_up_reaches_every_kernel():
    # In this process, other tests have run kernels too.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        assert fresh.submit(missed_kernels).result() == []
