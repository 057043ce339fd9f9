import json
import os
import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import skops.io
from builders import phone_rows
from huggingface_hub import ModelCard
from sklearn.linear_model import LogisticRegression

from dialect_hub import DialectHubError, DialectIdentifier, train
from dialect_hub.storage import folders, values
from dialect_hub.systems.serialization import unpack

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def folder(tmp_path):
    rows = phone_rows().replace({"dialect0": "<b>x</b> | [y](z)"})
    train(rows, tmp_path / "model", "ngram")
    return tmp_path / "model"


def edit_config(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | changes))


def test_a_model_names_no_speaker_and_no_module_of_ours(folder):
    (file,) = folder.glob("*.skops")
    with zipfile.ZipFile(file) as archive:
        inside = b"".join(archive.read(name) for name in archive.namelist())
    assert b"dialect_hub" not in inside
    assert b"sklearn" not in inside
    assert (
        b"d0-s0"
        not in inside + (folder / "config.json").read_bytes() + (folder / "README.md").read_bytes()
    )
    assert skops.io.get_untrusted_types(file=file) == []


def test_labels_stay_text_in_the_card(folder):
    card = ModelCard.load(folder / "README.md")
    assert card.data.library_name == "dialect-hub"
    assert "<b>" not in card.text
    assert "[y]" not in card.text
    assert "no evaluation" in card.text


@pytest.mark.parametrize(
    "content",
    [pickle.dumps({}), skops.io.dumps(LogisticRegression()), skops.io.dumps([os.getcwd])],
    ids=["pickle", "estimator", "function"],
)
def test_anything_but_plain_values_is_refused(folder, content):
    (folder / "new").write_bytes(content)
    name = f"model-{folders.content_hash(folder / 'new')}.skops"
    (folder / "new").rename(folder / name)
    edit_config(folder, file=name)
    with pytest.raises(DialectHubError, match="cannot be loaded"):
        DialectIdentifier.from_pretrained(folder)


def _arrays(value):
    """Each array in stored values, as its holder and its key."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from [(value, key)] if isinstance(item, np.ndarray) else _arrays(item)


@pytest.mark.parametrize("model", sorted(STORED.glob("v1/models/*")), ids=lambda path: path.name)
def test_every_array_is_checked_for_its_shape_and_its_values(model):
    stored = values.load_values(next(model.glob("*.skops")))
    unpack(stored, 1)
    for holder, key in _arrays(stored):
        array = holder[key]
        wrong = [array[None]]
        if array.dtype.kind == "f":
            wrong.append(array * np.nan)
        if array.dtype.kind == "i" and key != "classes_":
            wrong += [np.full_like(array, 2**30), np.full_like(array, -(2**30))]
        for holder[key] in wrong if array.size else []:
            with pytest.raises(ValueError):
                unpack(stored, 1)
        holder[key] = array


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [("left", 0, "loop"), ("right", 10**6, "right branch"), ("feature", 10**6, "feature")],
)
def test_a_tree_that_leads_nowhere_is_refused_on_loading(tmp_path, name, value, message):
    settings = {"classifier": "forest", "options": {"n_estimators": 2}}
    model = train(phone_rows(), system="ngram", settings=settings)
    model.system.classifier_[name][0] = value
    model.save_pretrained(tmp_path)
    with pytest.raises(DialectHubError, match=message):
        DialectIdentifier.from_pretrained(tmp_path)


def test_a_small_file_cannot_unpack_to_a_large_one(tmp_path, monkeypatch):
    zeros = np.zeros(100_000, np.uint8)
    values.dump_values([zeros], tmp_path / "once")
    values.dump_values([zeros] * 3, tmp_path / "thrice")
    monkeypatch.setattr(values, "MAX_UNPACKED_BYTES", 250_000)
    assert len(values.load_values(tmp_path / "once")) == 1
    with pytest.raises(ValueError, match="unpacks to more"):
        values.load_values(tmp_path / "thrice")


def test_values_are_read_as_skops_itself_reads_them(tmp_path):
    stored = {
        "a": [1, 2.5, None, True, "ü"],
        3: (np.arange(6).reshape(2, 3).T, np.array(["x"])),
        "4": {},
    }
    values.dump_values(stored, tmp_path / "file")
    np.testing.assert_equal(values.load_values(tmp_path / "file"), stored)
    np.testing.assert_equal(skops.io.load(tmp_path / "file"), stored)


@pytest.mark.parametrize(
    "damage", [{"file": "../other.skops"}, {"speakers": None}, {"evaluation": {"levels": 1}}]
)
def test_a_damaged_config_is_refused(folder, damage):
    edit_config(folder, **damage)
    with pytest.raises(DialectHubError, match="cannot be loaded"):
        DialectIdentifier.from_pretrained(folder)


def test_damaged_missing_and_newer_models_are_refused(folder):
    (file,) = folder.glob("*.skops")
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(DialectHubError, match="checksum"):
        DialectIdentifier.from_pretrained(folder)
    edit_config(folder, format_version=99)
    with pytest.raises(DialectHubError, match="Upgrade dialect-hub"):
        DialectIdentifier.from_pretrained(folder)
    with pytest.raises(DialectHubError, match="no model folder"):
        DialectIdentifier.from_pretrained(folder / "nothing")


@pytest.mark.parametrize("renames", [0, 1])
def test_a_failed_save_leaves_the_old_model(folder, monkeypatch, renames):
    replace_atomically, allowed = folders.replace_atomically, iter(range(renames))

    def full_disk(*paths):
        if next(allowed, None) is None:
            raise OSError("No space left on device")
        replace_atomically(*paths)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(folders, "replace_atomically", full_disk)
        train(phone_rows(2), folder, "ngram")
    assert len(DialectIdentifier.from_pretrained(folder).dialects) == 3
    train(phone_rows(2), folder, "ngram")
    assert len(DialectIdentifier.from_pretrained(folder).dialects) == 2
    assert len(list(folder.glob("*.skops"))) == 1


def test_a_model_in_the_hub_cache_loads_by_id(folder):
    repository = Path(os.environ["HF_HOME"], "hub/models--lab--dialects")
    shutil.copytree(folder, repository / "snapshots" / ("a" * 40))
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text("a" * 40)
    assert len(DialectIdentifier.from_pretrained("lab/dialects").dialects) == 3
