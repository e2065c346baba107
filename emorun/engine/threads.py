"""Limits numerical libraries to one thread, so that `jobs` alone sets the parallelism."""

from contextlib import AbstractContextManager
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
    """Limit the BLAS and OpenMP libraries that are already loaded, until the context exits.

    The search for them takes milliseconds.
    """
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1)
