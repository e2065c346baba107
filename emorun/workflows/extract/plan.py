"""What each kind of input gives to `emorun extract`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from emorun.engine.executor import Engine

QUALITY_PAGE = "quality.html"


@dataclass(frozen=True)
class Extraction:
    tables: dict[str, pd.DataFrame]  # by file name
    run_settings: dict[str, Any]
    summary: list[str]
    # Further files by name. Each is rendered when it is written, so that only one is in memory.
    files: dict[str, Callable[[], str]] = field(default_factory=dict)


@dataclass(frozen=True)
class ExtractionPlan:
    """Checked input, ready to be extracted."""

    data_digest: str
    file_names: tuple[str, ...]
    extract_features: Callable[[Engine], Extraction]
