"""Seeds that derive from content, never from task order or worker."""

import hashlib

import numpy as np


def derive_seed(*parts: int | float | str | np.ndarray) -> int:
    """Return a 32-bit seed that depends only on `parts`. An array holds indices."""
    digest = hashlib.blake2b(digest_size=4)
    for part in parts:
        digest.update(part.astype("<i8").tobytes() if isinstance(part, np.ndarray) else str(part).encode())
        digest.update(b"\0")
    return int.from_bytes(digest.digest())
