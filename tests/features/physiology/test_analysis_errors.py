"""Only a defect of a signal becomes a missing value; any other error ends the extraction."""

import pandas as pd
import pytest

from emorun.features.physiology import electrodermal
from tests.factories.cli import run_cli
from tests.factories.extraction import make_event, measure_signals
from tests.factories.signals import make_beat_times, make_ecg, make_eda, make_times

TIMES = make_times(10, 100)


def test_extract_without_neurokit2_gives_the_install_command(tmp_path):
    ecg = make_ecg(TIMES, make_beat_times(10))
    pd.DataFrame({"time": TIMES, "ECG": ecg}).to_csv(tmp_path / "ecg.csv", index=False)
    pd.DataFrame([make_event("ecg.csv", 0, 10)]).to_csv(tmp_path / "events.csv", index=False)
    (tmp_path / "lab.yaml").write_text("recordings: {path: events.csv, channels: {ecg: ECG}}")
    # `python -m` imports from the working directory first.
    (tmp_path / "neurokit2.py").write_text("raise ModuleNotFoundError('neurokit2')")
    process = run_cli("extract", "lab.yaml", "-o", "features", cwd=tmp_path, expected_status=2)
    assert 'pip install "emorun[physio]"' in " ".join(process.stderr.split())
    assert not (tmp_path / "features/trials.csv").exists()


@pytest.mark.parametrize("error_type", [ValueError, IndexError])
def test_an_unexpected_error_is_not_reported_as_a_defect(monkeypatch, error_type):
    def raise_error(*_):
        raise error_type("unexpected")

    monkeypatch.setattr(electrodermal, "analyze_eda", raise_error)
    with pytest.raises(error_type, match="unexpected"):
        measure_signals([(0, 10)], eda=(make_eda(TIMES, [3]), 100))
