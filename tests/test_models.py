import json
import os
import pickle
import shutil
import zipfile
from pathlib import Path

import pytest
import skops.io
from builders import phone_rows
from huggingface_hub import ModelCard
from sklearn.linear_model import LogisticRegression

from dialect_hub import DialectHubError, DialectIdentifier, train
from dialect_hub.hub import folders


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
    settle, allowed = folders.settle, iter(range(renames))

    def full_disk(*paths):
        if next(allowed, None) is None:
            raise OSError("No space left on device")
        settle(*paths)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(folders, "settle", full_disk)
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
