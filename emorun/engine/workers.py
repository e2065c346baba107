"""The number of tasks that can run at once on this machine."""


def count_workers(jobs: int | None) -> int:
    """Return `jobs`, at most the cores that the process may use, which are also the default."""
    import joblib

    return min(jobs or joblib.cpu_count(), joblib.cpu_count())
