"""The number of tasks that can run at once on this machine."""


def resolve_jobs(jobs: int | None) -> int:
    """Return `jobs`, or by default the number of cores that the process may use."""
    import joblib

    return jobs or joblib.cpu_count()


def count_workers(jobs: int | None) -> int:
    """Return the number of workers that compute simultaneously: `jobs`, at most one per core."""
    return min(resolve_jobs(jobs), resolve_jobs(None))
