"""BIDS physio files and their JSON sidecars."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from emorun.core.errors import InputError
from emorun.readers.recordings.signal import Signal, find_channel
from emorun.readers.recordings.text_file import Layout, parse_samples, read_cells
from emorun.readers.text import decode_text


def is_bids_file(path: Path) -> bool:
    return path.name.lower().endswith(".tsv.gz") and (
        path.name.lower().endswith("physio.tsv.gz") or bool(list_bids_sidecars(path))
    )


def read_bids(path: Path, names: Sequence[str]) -> list[Signal]:
    """Read a `_physio.tsv.gz` file, whose JSON sidecars name its columns."""
    metadata: dict[str, Any] = {}
    for sidecar in list_bids_sidecars(path):
        metadata |= json.loads(decode_text(sidecar.read_bytes(), str(sidecar)))
    if not {"Columns", "SamplingFrequency"} <= metadata.keys():
        raise InputError(
            f"{path}: the sampling rate is unknown. Add a JSON sidecar with Columns and SamplingFrequency."
        )
    header = metadata["Columns"]
    indices = [find_channel(name, header, path) for name in names]
    layout = Layout(path, 0, "\t", has_empty_samples=len(header) == 1)
    cells = read_cells(layout, indices)
    columns = {index: parse_samples(cells[index], header[index], layout) for index in indices}
    rate, start_time = float(metadata["SamplingFrequency"]), float(metadata.get("StartTime", 0))
    return [
        Signal(columns[index], rate, metadata.get(header[index], {}).get("Units", ""), start_time)
        for index in indices
    ]


def list_bids_sidecars(path: Path) -> list[Path]:
    """Return the sidecars that apply to `path` by BIDS inheritance, the most specific last."""
    entities = set(path.name.partition(".")[0].split("_"))
    sidecars = []
    for directory in path.absolute().parents[:4]:
        matches = [item for item in directory.glob("*physio.json") if set(item.stem.split("_")) <= entities]
        sidecars += sorted(matches, key=lambda item: -len(item.name))
        if (directory / "dataset_description.json").exists():
            break
    return sidecars[::-1]
