"""Limits numerical libraries to one thread, so that `jobs` alone sets the parallelism."""

import sys
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any

# Libraries read these when they are loaded.
SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "BLIS_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMEXPR_NUM_THREADS",
        "NUMBA_NUM_THREADS",
    ),
    "1",
)


def limit_threads() -> AbstractContextManager[Any]:
    """Limit the BLAS and OpenMP libraries that are already loaded, until the context exits."""
    return _find_libraries(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _find_libraries(module_count: int) -> Any:
    """The search takes milliseconds, so it is repeated only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
