"""Compilation of the numba kernels, and their cache on disk."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from llvmlite import binding as llvm
from numba.core import event
from platformdirs import user_cache_path

from emorun.core.files import compute_source_digest, create_cache_directory

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_DEFAULT_MAX_UNROLL_COUNT = 2**32 - 1  # LLVM's

_kernels: set[Any] = set()


class _UnrollingListener(event.Listener):
    """Turns partial loop unrolling off while a kernel compiles. numba's compiler lock is held meanwhile.

    Kernel loops are short and already tiled: unrolling them only doubles the compile time.
    """

    _kernel: Any = None  # the outermost one that is being compiled

    def on_start(self, compilation: Any) -> None:
        dispatcher = compilation.data["dispatcher"]
        if self._kernel is None and dispatcher in _kernels:
            self._kernel = dispatcher
            llvm.set_option("emorun", "-unroll-max-count=1")

    def on_end(self, compilation: Any) -> None:
        if compilation.data["dispatcher"] is self._kernel:
            self._kernel = None
            llvm.set_option("emorun", f"-unroll-max-count={_DEFAULT_MAX_UNROLL_COUNT}")


event.register("numba:compile", _UnrollingListener())


@cache
def get_cache_directory() -> Path:
    """Return a writable directory keyed by this package's source: numba overlooks changes in callees."""
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("emorun"))
    name = f"kernels-{numba.__version__}-{compute_source_digest('models/kernels')}"
    return create_cache_directory(root / name)


def compile_kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on its first call from Python, and cache it on disk.

    It releases the GIL, so that a worker notices the death of its parent during a long call.
    """
    previous_directory = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(get_cache_directory())
    try:
        _kernels.add(kernel := numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
        return kernel
    finally:
        numba.config.CACHE_DIR = previous_directory


def compile_helper(function: Callable[..., Any]) -> Any:
    """Compile `function` for use inside kernels."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def compile_loop(function: Callable[..., Any]) -> Any:
    """Compile a helper that allocates nothing, and so needs no reference counting."""
    return numba.njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function)


def compile_inline(function: Callable[..., Any]) -> Any:
    """Compile a helper that allocates nothing into each of its callers."""
    return numba.njit(no_cpython_wrapper=True, _nrt=False, forceinline=True, **_OPTIONS)(function)


class _CompilationListener(event.Listener):
    def __init__(self, show_message: Callable[[], None]) -> None:
        self._show_message = cache(show_message)  # shown once

    def on_start(self, _: Any) -> None:
        self._show_message()

    def on_end(self, _: Any) -> None:
        """Numba requires this method."""


def warm_cache(name: str, call_kernels: Callable[[], object], show_message: Callable[[str], None]) -> None:
    """Fill the cache before workers start. `call_kernels` runs the kernels of `name` on a tiny input."""
    listener = _CompilationListener(lambda: show_message(f"Compiling the {name} kernels (first use only)"))
    with (
        FileLock(get_cache_directory() / "compilation.lock"),
        event.install_listener("numba:compile", listener),
    ):
        call_kernels()
