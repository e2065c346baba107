"""Compilation of the numba kernels, and their cache on disk."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from llvmlite import binding as llvm
from numba.core import event
from platformdirs import user_cache_path

from emorun.files import compute_source_digest

# Kernel loops are short and already tiled: unrolling them slows the code and doubles the compile time.
llvm.set_option("emorun", "-unroll-runtime=false")

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def get_cache_directory() -> Path:
    """Return a writable directory keyed by this package's source: numba overlooks changes in callees."""
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("emorun"))
    directory = root / f"kernels-{numba.__version__}-{compute_source_digest('models/kernels')}"
    with suppress(OSError):
        directory.mkdir(parents=True, exist_ok=True)
    if not os.access(directory, os.W_OK):
        directory = Path(tempfile.mkdtemp(prefix="emorun-kernels-"))
        atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return directory


def compile_kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on its first call from Python, and cache it on disk."""
    previous_directory = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(get_cache_directory())
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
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
