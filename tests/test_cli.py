import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from builders import RATE, dialect_sound, phone_rows, run_cli, tiny_checkpoint, write_audio

from dialect_hub import AudioError, DialectHubError, DialectIdentifier, train


@pytest.fixture(scope="module")
def model(tmp_path_factory, corpus, checkpoint):
    folder = tmp_path_factory.mktemp("model")
    phones = "--system", "fusion", "--recognizer", checkpoint
    run_cli("train", corpus, "--out", folder, *phones, "--where", "fold!=0")
    return folder


def test_audio_is_transcribed_for_training_and_evaluating(model, corpus):
    result = json.loads(run_cli("evaluate", model, corpus, "--where", "fold=0", "--json").stdout)
    assert result["by_join"]["1"]["n"] == 12
    assert result["by_speaker"]["accuracy"] == 1
    assert "Macro F1" in run_cli("evaluate", model, corpus, "--where", "fold=0").stdout
    assert "trained on 8 of these 12" in run_cli("evaluate", model, corpus, ok=False).stderr


def test_identify_answers_each_file_as_the_library_does(model, tmp_path):
    files = [
        write_audio(tmp_path / "high.flac", dialect_sound("High", 14, 500), codec="flac"),
        write_audio(tmp_path / "silence.wav", np.zeros(RATE)),
        tmp_path / "missing.wav",
        write_audio(tmp_path / "lów one.wav", dialect_sound("Low", 8, 501)),
    ]
    answers = [
        json.loads(line)
        for line in run_cli("identify", model, *files, "--json", ok=False).stdout.splitlines()
    ]
    assert [answer["file"] for answer in answers] == list(map(str, files))
    assert [answer["dialect"] for answer in answers] == ["High", None, None, "Low"]
    assert answers[1]["reason"] == "no speech"
    assert answers[2]["reason"].startswith("unreadable")
    identifier = DialectIdentifier.from_pretrained(model)
    assert identifier.identify(files[0]).probabilities == pytest.approx(answers[0]["probabilities"])
    assert identifier.identify(files[3].read_bytes()).dialect == "Low"
    with pytest.raises(AudioError, match=r"missing\.wav"):
        identifier.identify(files[2])


def test_a_moved_recognizer_serves_and_another_does_not(model, checkpoint, tmp_path):
    clip = write_audio(tmp_path / "a.wav", dialect_sound("Low", 8, 501))
    moved = shutil.copytree(checkpoint, tmp_path / "moved")
    assert (
        DialectIdentifier.from_pretrained(model, recognizer=moved).identify(clip).dialect == "Low"
    )
    other = tiny_checkpoint(tmp_path / "other", "multipa", seed=1)
    with pytest.raises(DialectHubError, match="was trained on"):
        DialectIdentifier.from_pretrained(model, recognizer=other).identify(clip)


def test_a_text_model_takes_text_and_refuses_audio(tmp_path):
    rows = phone_rows().rename(columns={"phones": "transcription"})
    identifier = train(rows, tmp_path / "model")
    (tmp_path / "a.txt").write_text("\n".join(rows["transcription"][:9]), encoding="utf-16")
    assert ": dialect0 " in run_cli("identify", tmp_path / "model", tmp_path / "a.txt").stdout
    assert identifier.identify_transcription(" ").reason == "no speech"
    with pytest.raises(DialectHubError, match="takes text"):
        identifier.identify(tmp_path / "a.wav")


def test_prompts_beside_audio_are_not_taken_for_transcriptions(corpus):
    rows = pd.read_csv(corpus / "metadata.csv").assign(text="the same prompt")
    rows["file_name"] = [str(corpus / name) for name in rows["file_name"]]
    assert train(rows).system.columns_ == ["encoder_frames"]
    assert train(rows, columns={"text": "text"}).system.columns_ == ["text"]


def test_help_and_text_work_never_import_torch(tmp_path):
    phone_rows().to_csv(tmp_path / "train.csv", index=False)
    phone_rows(first_speaker=9, seed=1).to_csv(tmp_path / "test.csv", index=False)
    script = (
        "import sys; from dialect_hub.cli import app\n"
        "app(['--help'], standalone_mode=False); assert 'numpy' not in sys.modules\n"
        "app('train . --out model --system ngram --ngrams 2-3 --join 2 --set C=5'.split(),\n"
        "    standalone_mode=False)\n"
        "app('evaluate model .'.split(), standalone_mode=False)\n"
        "assert 'torch' not in sys.modules\n"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    settings = DialectIdentifier.from_pretrained(tmp_path / "model").system.get_params()
    assert (settings["ngrams"], settings["join"], settings["C"]) == ((2, 3), 2, 5)


def test_the_demo_runs_the_pipeline_and_says_that_it_is_synthetic(tmp_path):
    done = run_cli("demo", cwd=tmp_path)
    assert "speech is synthetic" in done.stdout
    assert "Macro F1" in done.stdout
    assert len(DialectIdentifier.from_pretrained(tmp_path / "dialect-hub-demo/model").dialects) == 4
