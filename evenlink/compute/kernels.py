"""Decorators for compiled code, and the random numbers that it uses."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.extending import is_jitted

F = TypeVar("F", bound=Callable[..., Any])

# Without "reassoc", sums keep their order and LLVM leaves the many short loops alone.
_FAST = {"contract", "arcp", "nsz", "afn"}


def kernel(function: F) -> F:
    """Compile once for each install. Kernels are serial; `threads.each` runs them side by side."""
    # numba's cache watches only a kernel's own file, and would outlive a change to its helpers.
    # It also unpickles the old argument types before it looks, which fails if one was renamed.
    digest = hashlib.sha256()
    for name in sorted(
        _helper_modules(function.__module__, set()) | {__name__, function.__module__}
    ):
        digest.update(Path(inspect.getfile(sys.modules[name])).read_bytes())
    function.__qualname__ += f"_{digest.hexdigest()[:8]}"
    compiled = njit(nogil=True, fastmath=_FAST, error_model="numpy")(function)
    # numba raises this if it can write no cache. Each process then compiles the kernel itself.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(F, compiled)


def inline(function: F) -> F:
    """Compile a helper into its callers. It may not allocate, and so counts no references."""
    # numba has no public option that turns reference counting off.
    options = {"forceinline": True, "_nrt": False, "fastmath": _FAST, "error_model": "numpy"}
    return cast(F, njit(**options)(function))


def _helper_modules(name: str, found: set[str]) -> set[str]:
    """Add to `found` the modules of the compiled code that a module imports, at any remove."""
    for imported in list(vars(sys.modules[name]).values()):
        is_ours = isinstance(imported, ModuleType) and imported.__name__.startswith("evenlink")
        for value in list(vars(imported).values()) if is_ours else [imported]:
            if is_jitted(value) and value.__module__ not in {name, *found}:
                found.add(value.__module__)
                _helper_modules(value.__module__, found)
    return found


@inline
def mix(seed: Any, counter: Any) -> np.uint64:
    """The `counter`-th number of the SplitMix64 stream `seed`, so that no state is shared."""
    x = np.uint64(seed) + (np.uint64(counter) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@inline
def uniform(seed: Any, counter: Any) -> Any:
    """The same number of the same stream, as a float in [0, 1)."""
    return np.float64(mix(seed, counter) >> np.uint64(11)) * 2.0**-53
