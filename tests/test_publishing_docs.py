"""The manual's examples and the cards' examples run, as a round trip through the stand-in Hub."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import gradio
import pytest
from builders import phone_rows
from huggingface_hub import DatasetCard, ModelCard
from test_push_models import files_of

from dialect_hub import DialectIdentifier, push, train
from dialect_hub.cli.commands import app
from dialect_hub.corpora.schema import ReadOptions
from dialect_hub.corpora.sources import read_rows
from dialect_hub.features import Frames
from dialect_hub.hub.privacy import anonymize
from dialect_hub.recognizers.checkpoint import SHORT_NAMES

ROOT = Path(__file__).parents[1]
BEFORE = """
import datasets
datasets.config.USE_PARQUET_EXPORT = False  # it asks another host
"""
AFTER = """
import json
rows = [row for split in dataset.values() for row in split]
print(json.dumps([rows, answer.probabilities]))
"""


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_a_round_trip_by_the_manual_gives_equal_rows_and_probabilities(
    hub, corpus, checkpoint, tmp_path, monkeypatch
):
    hub.add("model", SHORT_NAMES["multipa"], files_of(checkpoint))
    hub.add("model", "openai/whisper-small", files_of(Path(Frames.default_network)))
    monkeypatch.setattr(Frames, "default_network", "openai/whisper-small")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(gradio.Blocks, "block_thread", gradio.Blocks.close)
    shutil.copytree(corpus, "recordings")
    shutil.copy(corpus / "clips/Low-0-0.wav", "clip.wav")
    manual = (ROOT / "docs/publishing.md").read_text().partition("## Benchmarks")[0]
    for line in "".join(blocks(manual, "sh")).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        assert program == "dialect-hub"
        assert not app(arguments, standalone_mode=False)
    assert ("space", "lab/demo") in hub.repos

    pushed = hub.repos["dataset", "lab/phones"], hub.repos["model", "lab/dialects"]
    cards = [repo.files["README.md"].decode() for repo in pushed]
    examples = [code for text in (manual, *cards) for code in blocks(text, "python")]
    elsewhere = {"HF_HOME": str(tmp_path / "empty"), "DIALECT_HUB_CACHE": str(tmp_path / "bare")}
    done = subprocess.run(
        [sys.executable, "-c", "".join([BEFORE, *examples, AFTER])],
        env=os.environ | elsewhere,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    rows, probabilities = json.loads(done.stdout.splitlines()[-1])
    local = anonymize(read_rows("phones", ReadOptions()), []).rows[list(rows[0])]
    assert rows == [
        {name: list(value) if name.startswith("phone_") else value for name, value in row.items()}
        for row in local.to_dict("records")
    ]
    assert (
        probabilities
        == DialectIdentifier.from_pretrained("model").identify("clip.wav").probabilities
    )


def test_the_example_of_a_text_models_card_runs(hub, tmp_path, monkeypatch):
    model = train(phone_rows(), system="ngram")
    push(model, "lab/text")
    monkeypatch.chdir(tmp_path)
    Path("utterances.txt").write_text("a a t\nk a a\n")
    (example,) = blocks(hub.repos["model", "lab/text"].files["README.md"].decode(), "python")
    exec(example, names := {})
    assert names["answer"] == model.identify_transcription(["a a t", "k a a"])


@pytest.mark.parametrize("path", sorted(ROOT.glob("*_cards/*.md")), ids=lambda path: path.name)
def test_a_published_card_has_its_licence_and_no_local_path(path):
    card = (ModelCard if path.parent.name == "model_cards" else DatasetCard).load(path)
    assert card.data.license
    assert not re.search(r"/(tmp|home|work|root)/", card.content)
    assert isinstance(card, DatasetCard) or card.data.eval_results
