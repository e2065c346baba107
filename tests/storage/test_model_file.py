"""Saving and loading: round trips, damaged files, and the types that a file may name."""

import pickle
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import emorun
from emorun import InputError
from emorun.features.scaling import Scaler
from emorun.models.registry import COMPILED_MODELS
from emorun.models.registry import MODELS as MODEL_SPECS
from emorun.storage import model_file
from tests.factories.classifiers import ThirdPartyClassifier, UnstorableClassifier
from tests.factories.experiments import train_quickly, write_changed
from tests.factories.tables import make_trials

FRAME = make_trials()
MODELS = {
    **dict.fromkeys(MODEL_SPECS),
    **{name: {"nodes": 3} for name in ("knn", "mlp", "rbfn")},
    "random-forest": {"param_grid": {"n_estimators": 3}},
    "boosting": {
        "estimator": "sklearn.ensemble.HistGradientBoostingClassifier",
        "param_grid": {"max_iter": 2},
    },
    "neighbors": {"estimator": "sklearn.neighbors.KNeighborsClassifier"},
}


def train_named(name):
    return train_quickly(
        FRAME.assign(constant=1.0), models={name: MODELS[name]}, data={"feature_columns": "*"}
    )


@pytest.fixture(scope="module")
def saved_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "model.emorun"
    train_quickly(FRAME).save(path)
    return path


@pytest.fixture(scope="module")
def unpickled_names():
    """The classes and functions that any unpickler has resolved, however it was imported."""
    names, is_active = [], True

    def record_event(event, arguments):
        if is_active and event == "pickle.find_class":
            names.append(arguments)

    sys.addaudithook(record_event)
    pickle.loads(pickle.dumps(range))
    assert names == [("builtins", "range")]
    yield names
    is_active = False  # an audit hook cannot be removed


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_predicts_the_same_without_pickle(name, tmp_path, unpickled_names):
    model, new = train_named(name), make_trials(seed=1).assign(constant=2.0)
    expected = model.predict(new)
    model.save(tmp_path / "model")
    unpickled_names.clear()  # numba's cache is pickled
    loaded = emorun.load_model(tmp_path / "model")
    assert_frame_equal(loaded.predict(new), expected, check_exact=True)
    assert unpickled_names == []
    assert (repr(loaded.score), loaded.versions["emorun"]) == (repr(model.score), emorun.__version__)


@pytest.mark.parametrize("name", [*COMPILED_MODELS, "logistic"])
def test_inconsistent_arrays_are_refused(name, tmp_path):
    model, path = train_named(name), tmp_path / "model"
    arrays = model.stored.table.arrays
    for key, array in arrays.items():
        changes = [
            array[None],
            array.astype(np.float16),
            *(np.delete(array, 0, axis) for axis in range(array.ndim)),
        ]
        if array.dtype.kind == "f":
            changes.append(array * np.nan)
        if array.dtype == np.int64:
            changes.append(-array - 1)
        if key in ("y", "n_neighbors"):
            changes.append(array + 100)
        if key == "estimator":
            changes = [array[:-30], array[:0]]
        for changed in changes:
            write_changed(path, model, arrays=arrays | {key: np.asarray(changed)})
            with pytest.raises(InputError, match="damaged"):
                emorun.load_model(path)


@pytest.mark.parametrize("name", ["lda", "logistic"])
def test_features_that_disagree_with_the_classifier_are_refused(name, tmp_path):
    model, path = train_named(name), tmp_path / "model"
    for scaler in (Scaler(np.zeros(2), np.ones(2)), Scaler(np.zeros(5), np.zeros(5))):
        write_changed(path, model, scaler=scaler)
        with pytest.raises(InputError, match="damaged"):
            emorun.load_model(path)
    narrow = replace(model, stored=replace(model.stored, feature_names=("HR", "SCL")))
    write_changed(path, narrow, scaler=Scaler(np.zeros(2), np.ones(2)))
    with pytest.raises(InputError, match="damaged"):
        emorun.load_model(path)


@given(st.floats(0, 0.999), st.integers(1, 255))
def test_a_changed_byte_is_refused_or_harmless(saved_path, position, mask):
    data, path = bytearray(saved_path.read_bytes()), saved_path.with_name("changed")
    data[int(position * len(data))] ^= mask
    path.write_bytes(data)
    try:
        model = emorun.load_model(path)
    except InputError:
        return
    assert_frame_equal(model.predict(FRAME), emorun.load_model(saved_path).predict(FRAME))


def test_other_files_are_refused(saved_path, tmp_path):
    path = tmp_path / "other"
    for data in (b"", b"subject,HR\n1,2\n", pickle.dumps({}), saved_path.read_bytes()[:-40]):
        path.write_bytes(data)
        with pytest.raises(InputError, match="damaged, or not an emorun file"):
            emorun.load_model(path)
    with pytest.raises(InputError, match="model file not found"):
        emorun.load_model(tmp_path / "absent")
    (tmp_path / "fold_results.npz").touch()
    for results_path in (tmp_path, tmp_path / "fold_results.npz"):
        with pytest.raises(InputError, match="results of a run, not a model"):
            emorun.load_model(results_path)


def test_a_newer_format_is_refused(saved_path, tmp_path, monkeypatch):
    model = emorun.load_model(saved_path)
    with monkeypatch.context() as context:
        context.setattr(model_file, "MODEL_FORMAT_VERSION", 99)
        model.save(tmp_path / "newer")
    with pytest.raises(InputError, match=r"format version 99 is newer .* Upgrade emorun"):
        emorun.load_model(tmp_path / "newer")


def test_saving_keeps_an_existing_file_unless_it_completes_an_overwrite(saved_path, tmp_path, monkeypatch):
    def fail_midway(file, *_):
        file.write(b"partial")
        raise OSError("No space left on device")

    model, path = emorun.load_model(saved_path), tmp_path / "model"
    path.write_text("notes")
    with pytest.raises(InputError, match="pass --overwrite"):
        model.save(path)
    with monkeypatch.context() as context:
        context.setattr(model_file, "write_archive", fail_midway)
        with pytest.raises(OSError, match="No space"):
            model.save(path, overwrite=True)
    assert [item.read_text() for item in tmp_path.iterdir()] == ["notes"]
    model.save(path, overwrite=True)
    assert path.read_bytes() == saved_path.read_bytes()


def test_the_file_does_not_name_the_data_directory(tmp_path):
    FRAME.to_csv(tmp_path / "trials.csv", index=False)
    train_quickly({"data": {"path": tmp_path / "trials.csv"}}).save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        index = archive.read("index.npy")
    assert b"trials.csv" in index
    assert tmp_path.name.encode() not in index


def test_a_third_party_type_loads_only_if_trusted(tmp_path):
    import_path = "tests.factories.classifiers.ThirdPartyClassifier"
    model = train_quickly(FRAME, models={"own": {"estimator": import_path}})
    model.save(tmp_path / "model")
    load_count = ThirdPartyClassifier.load_count
    with pytest.raises(InputError, match=f"--trust {import_path}"):
        emorun.load_model(tmp_path / "model")
    assert ThirdPartyClassifier.load_count == load_count
    loaded = emorun.load_model(tmp_path / "model", trusted=[import_path])
    assert_frame_equal(loaded.predict(FRAME), model.predict(FRAME))


def test_an_estimator_that_cannot_be_stored_is_refused_before_the_evaluation():
    with pytest.raises(InputError, match=r"models\.own: .* cannot be saved without pickle"):
        train_quickly(
            FRAME, models={"own": {"estimator": "tests.factories.classifiers.UnstorableClassifier"}}
        )
    assert UnstorableClassifier.fit_count == 1
