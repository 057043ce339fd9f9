import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from builders import (
    RATE,
    command,
    plain_phones,
    run_cli,
    speech,
    spoken,
    tiny_checkpoint,
    transcribe_on_cpu,
    write_audio,
)
from datasets import Dataset, load_dataset
from datasets.fingerprint import Hasher

from dialect_hub import DialectHubError, Recognizer, embed, transcribe
from dialect_hub.audio import decode
from dialect_hub.corpora.store import dataset_output
from dialect_hub.features import journal
from dialect_hub.states import unpack


class Counting(Recognizer):
    """Counts the pieces that it is given, and can fail partway."""

    def __init__(self, name, stop_after=None, **options):
        super().__init__(name, device="cpu", **options)
        self.count, self.stop_after = 0, stop_after

    def transcribe(self, pieces):
        for result in super().transcribe(pieces):
            if self.count == self.stop_after:
                raise KeyboardInterrupt
            self.count += 1
            yield result


@pytest.fixture
def folder(tmp_path):
    for n, seconds in enumerate([1, 26, 2]):
        write_audio(tmp_path / "in" / "Bern" / f"speaker{n}" / "clip.wav", speech(seconds, n))
    return tmp_path / "in"


def content(dataset):
    return dataset["train"].select_columns(["id", "start_s", "phones", "phone_states"]).to_list()


def test_rows_hold_plain_transformers_tokens_for_their_stretch(folder, checkpoint, tmp_path):
    transcribe(folder, tmp_path / "out", checkpoint, precision="float32", device="cpu")
    rows = load_dataset(str(tmp_path / "out"))["train"]
    assert len(rows) > 5
    assert sum(rows["duration_s"]) == pytest.approx(29)
    assert len(set(rows["id"])) == len(rows)
    assert len(set(rows["recording_id"])) == 3
    for row in rows:
        samples = np.concatenate(list(decode(row["audio"]["path"])))
        piece = samples[round(row["start_s"] * RATE) :][: round(row["duration_s"] * RATE)]
        assert row["phones"] == plain_phones(checkpoint, spoken(piece))
        assert (
            len(row["phones"].split()) == len(row["phone_times_s"]) == len(row["phone_confidences"])
        )
        assert (row["dialect"], row["precision"]) == ("Bern", "float32")


def test_silence_has_no_phones_and_bad_clips_are_listed(folder, checkpoint, tmp_path):
    write_audio(folder / "Bern/quiet/clip.wav", np.zeros(RATE))
    write_audio(folder / "Bern/nan/clip.wav", np.r_[speech(40), np.nan])
    (folder / "Bern/speaker0/bad.mp3").write_text("no audio")
    rows = transcribe(folder, tmp_path / "out", checkpoint)["train"].to_pandas()
    assert list(rows["phones"][rows["speaker_id"] == "quiet"]) == [""]
    assert "nan" not in set(rows["speaker_id"])
    skipped = pd.read_json(tmp_path / "out/skipped.jsonl", lines=True).set_index("id")["reason"]
    assert "NaN" in skipped["Bern/nan/clip.wav"]
    assert "not audio" in skipped["Bern/speaker0/bad.mp3"]


def test_pauses_are_skipped_and_phones_keep_their_times(checkpoint, tmp_path):
    pause = np.zeros(2 * RATE, np.float32)
    write_audio(tmp_path / "a.wav", np.r_[pause, speech(1.5, 1), pause, speech(1.5, 2), pause])
    (row,) = transcribe(tmp_path / "a.wav", tmp_path / "out", checkpoint)["train"]
    counts, _ = np.histogram(row["phone_times_s"], [0, 1.7, 3.9, 5.2, 7.4, 9])
    assert list(counts > 0) == [False, True, False, True, False]


def test_only_changed_audio_is_redone_and_load_dataset_sees_it(folder, checkpoint, tmp_path):
    out, clip = tmp_path / "out", folder / "Bern/speaker0/clip.wav"
    before = content(transcribe(folder, out, Counting(checkpoint)))
    again = Counting(checkpoint)
    assert content(transcribe(folder, out, again)) == before
    assert again.count == 0
    stat = clip.stat()
    write_audio(clip, speech(1, seed=7))
    os.utime(clip, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    transcribe(folder, out, again)
    after = content(load_dataset(str(out)))
    assert again.count == 1
    assert after[0] != before[0]
    assert after[1:] == before[1:]
    assert len(list(out.rglob("*.parquet"))) == 1


def test_other_settings_reuse_nothing(folder, checkpoint, tmp_path):
    total = len(transcribe(folder, tmp_path / "out", Counting(checkpoint))["train"])
    other = tiny_checkpoint(tmp_path / "other", "multipa", seed=1)
    for recognizer in (
        Counting(checkpoint, precision="float32"),
        Counting(other),
        Counting(other, states=False),
    ):
        rows = transcribe(folder, tmp_path / "out", recognizer)["train"]
        assert recognizer.count == total
    assert set(rows["phone_states"]) == {None}


@pytest.mark.parametrize("stop_after", [0, 1, 3, 5])
def test_an_interrupted_run_resumes_inside_a_recording(folder, checkpoint, tmp_path, stop_after):
    expected = content(transcribe(folder, tmp_path / "whole", Counting(checkpoint)))
    with pytest.raises(KeyboardInterrupt):
        transcribe(folder, tmp_path / "out", Counting(checkpoint, stop_after))
    (tmp_path / "out/.unfinished-dataset").mkdir(exist_ok=True)
    (tmp_path / "out/.unfinished-dataset/torn.journal").write_bytes(b"PAR1")
    rest = Counting(checkpoint)
    assert content(transcribe(folder, tmp_path / "out", rest)) == expected
    assert rest.count == len(expected) - stop_after


def test_a_killed_process_resumes(corpus, checkpoint, transcriptions, tmp_path):
    eager = (
        f"import time, {journal.__name__} as j, dialect_hub.cli as c; j._SAVE_EVERY_S = 0; "
        "save = j.replace_atomically; "
        "j.replace_atomically = lambda *a: (save(*a), time.sleep(0.1)); c.main()"
    )
    arguments = transcribe_on_cpu(corpus, tmp_path, checkpoint)
    with subprocess.Popen([sys.executable, "-c", eager, *arguments]) as process:
        while process.poll() is None and len(list(tmp_path.rglob("*.journal"))) < 5:
            time.sleep(0.02)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    done = run_cli(*arguments)
    assert "of 36 clips are done already" in done.stderr
    assert "left" in done.stderr
    assert content(load_dataset(str(tmp_path))) == content(load_dataset(str(transcriptions)))


def test_rows_stored_without_ends_or_rates_resume(folder, checkpoint, tmp_path):
    rows = transcribe(folder, out := tmp_path / "out", checkpoint, device="cpu")["train"]
    (path,) = out.glob("data/*.parquet")
    pq.write_table(pq.read_table(path).drop_columns(["phone_ends_s", "sample_rate"]), path)
    (folder / "Bern/speaker0/clip.wav").unlink()
    write_audio(folder / "Bern/speaker3/clip.wav", speech(2, 3), coded_rate=44_100)
    resumed = transcribe(folder, out, recognizer := Counting(checkpoint))["train"]
    resumed = resumed.select(np.argsort(resumed["id"][:]))
    assert recognizer.count == 1
    assert resumed["phones"][:-1] == rows["phones"][:]
    assert resumed["sample_rate"][:] == [None] * len(rows) + [44_100]
    assert set(rows["sample_rate"]) == {RATE}


def test_without_a_folder_clips_are_kept_in_the_cache(folder, checkpoint, tmp_path):
    expected = content(transcribe(folder, tmp_path / "out", checkpoint, device="cpu"))
    assert content(transcribe(folder, recognizer=Counting(checkpoint))) == expected
    table = pd.DataFrame({"audio": map(str, sorted(folder.rglob("*.wav"))[::2])})
    table["sample_rate"] = [8000, None]
    part = transcribe(table, recognizer=(recognizer := Counting(checkpoint)))["train"]
    assert (recognizer.count, part["sample_rate"][:]) == (0, [8000, RATE])


def test_mapping_gives_what_transcribe_does(folder, checkpoint, tmp_path):
    write_audio(call := tmp_path / "call.wav", [speech(4, 0), speech(4, 1)], layout="stereo")
    asked = Dataset.from_dict(
        {
            "id": ["late", "long", "early"],
            "audio": [str(call), str(folder / "Bern/speaker1/clip.wav"), str(call)],
            "start_s": [2.0, 0.0, 0.5],
            "duration_s": [2.0, 26.0, 3.0],
            "channel": [1, None, 1],
        }
    )
    recognizer = Recognizer(checkpoint, device="cpu")
    before = Hasher.hash(recognizer)
    mapped = asked.map(recognizer, batched=True)
    assert before == Hasher.hash(recognizer) == Hasher.hash(Recognizer(checkpoint, device="cpu"))
    assert before != Hasher.hash(Recognizer(checkpoint, device="cpu", precision="float32"))
    pieces = transcribe(asked, recognizer=recognizer)["train"].to_pandas()
    for row in mapped:
        own = pieces[pieces["id"].str.startswith(row["id"])]
        assert row["phones"] == " ".join(own["phones"])
        for name in ("phone_times_s", "phone_ends_s"):
            times_s = np.concatenate((own[name] + own["start_s"]).tolist()) - row["start_s"]
            np.testing.assert_allclose(row[name], times_s, atol=1e-4)
        frames = sum(unpack(cell).frames.sum() for cell in own["phone_states"])
        assert unpack(row["phone_states"]).frames.sum() == frames
    streamed = asked.to_iterable_dataset().map(recognizer, batched=True, batch_size=2)
    assert [row["phones"] for row in streamed] == mapped["phones"][:]
    samples = next(decode(str(call), 1))[2 * RATE :]
    for audio in (samples, samples.tolist(), {"array": samples, "sampling_rate": RATE}):
        assert recognizer({"audio": audio, "sampling_rate": RATE})["phones"] == mapped[0]["phones"]
    with pytest.raises(DialectHubError, match=r"Cannot read .*call\.wav.* after the end"):
        recognizer({"audio": str(call), "start_s": 9})


def test_two_processes_do_each_row_once(corpus, checkpoint, transcriptions, tmp_path):
    (tmp_path / "run.py").write_text(
        "import os, sys, dialect_hub\n"
        "class Noting(dialect_hub.Recognizer):\n"
        "    def transcribe(self, pieces):\n"
        "        for place, result in super().transcribe(pieces):\n"
        "            with open('rank' + os.environ['RANK'], 'a') as file:\n"
        "                print(place[0][0].audio_key, file=file)\n"
        "            yield place, result\n"
        "dialect_hub.transcribe(sys.argv[1], 'out', Noting(sys.argv[2], device='cpu'))\n"
        "dialect_hub.embed(sys.argv[1], 'frames', device='cpu', copies=False, load=False)\n"
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    subprocess.run(
        [sys.executable, *launch, "run.py", corpus, checkpoint],
        cwd=tmp_path,
        check=True,
        timeout=200,
    )
    first, second = ((tmp_path / f"rank{n}").read_text().split() for n in (0, 1))
    assert len(first) == len(second) == 18
    assert not set(first) & set(second)
    assert content(load_dataset(str(tmp_path / "out"))) == content(
        load_dataset(str(transcriptions))
    )
    shared, alone = (
        load_dataset(str(tmp_path / "frames")),
        embed(corpus, device="cpu", copies=False),
    )
    for name in ("id", "encoder_frames"):
        assert shared["train"][name][:] == alone["train"][name][:]


def test_stretches_and_channels_of_one_file(checkpoint, tmp_path):
    left, right = speech(4, 0), speech(4, 1)
    write_audio(tmp_path / "call.wav", [left, right], layout="stereo")
    (tmp_path / "t.csv").write_text(
        "file;channel;start_s;end_s\ncall.wav;1;2,5;4\ncall.wav;0;0;3\ncall.wav;0;9;10\n"
    )
    rows = transcribe(
        tmp_path / "t.csv", tmp_path / "out", checkpoint, precision="float32", device="cpu"
    )["train"]
    assert rows["phones"][:] == [
        plain_phones(checkpoint, spoken(part)) for part in (right[40_000:], left[:48_000])
    ]
    assert "after the end" in json.loads((tmp_path / "out/skipped.jsonl").read_text())["reason"]


def test_transcribing_a_transcription_keeps_its_rows(folder, checkpoint, tmp_path):
    first = transcribe(folder, tmp_path / "a", checkpoint)
    second = transcribe(tmp_path / "a", tmp_path / "b", checkpoint)
    assert content(second) == content(first)
    assert second["train"]["recording_id"][:] == first["train"]["recording_id"][:]


def test_other_files_and_other_runs_are_left_alone(folder, checkpoint, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/README.md").write_text("my notes")
    with pytest.raises(DialectHubError, match="new or empty folder"):
        transcribe(folder, tmp_path / "mine", checkpoint)
    assert [path.read_text() for path in (tmp_path / "mine").iterdir()] == ["my notes"]
    with dataset_output(tmp_path / "busy"):
        arguments = command(
            "transcribe", folder, "--out", tmp_path / "busy", "--recognizer", checkpoint
        )
        assert b"Another run is writing" in subprocess.run(arguments, capture_output=True).stderr


def test_a_failed_rewrite_leaves_the_old_rows(folder, checkpoint, tmp_path):
    before = content(transcribe(folder, tmp_path / "out", checkpoint))
    for path in folder.rglob("*.wav"):
        path.write_text("broken")
    with pytest.raises(DialectHubError, match="None of the 3 recordings"):
        transcribe(folder, tmp_path / "out", checkpoint)
    assert (
        content(load_dataset(str(shutil.copytree(tmp_path / "out", tmp_path / "copy")))) == before
    )


def test_rows_outside_the_recording_are_named_and_not_clipped(checkpoint, tmp_path):
    write_audio(tmp_path / "a.wav", speech(12))
    (tmp_path / "t.csv").write_text(
        "id,file,start_s,end_s\nms,a.wav,0,2500\nrounded,a.wav,9,12.5\nlate,a.wav,2500,4000\n"
    )
    rows = transcribe(tmp_path / "t.csv", tmp_path / "out", checkpoint)["train"]
    assert (rows["id"][:], rows["duration_s"][:]) == (["rounded"], [3])
    skipped = pd.read_json(tmp_path / "out/skipped.jsonl", lines=True).set_index("id")["reason"]
    assert list(skipped.index) == ["ms", "late"]
    assert "0.00 to 2500.00 s" in skipped["ms"]


@pytest.mark.parametrize("listed", [False, True])
def test_finished_rows_stay_while_their_audio_is_offline(
    folder, checkpoint, tmp_path, caplog, listed
):
    def run(**options):
        rows = transcribe(data, tmp_path / "out", checkpoint, **options)["train"].to_list()
        return sorted(rows, key=lambda row: row["id"])

    data = tmp_path / "t.csv" if listed else folder
    (tmp_path / "t.csv").write_text("\n".join(["file", *map(str, folder.rglob("*.wav"))]))
    before = run()
    (folder / "Bern/speaker1").rename(tmp_path / "away")
    assert run() == run() == before
    assert "Kept the finished rows of 1 files" in caplog.text
    for other in ({"precision": "float32"}, {"states": False}):
        with pytest.raises(DialectHubError, match=r"would erase.*speaker1"):
            run(**other)
    (tmp_path / "away").rename(folder / "Bern/speaker1")
    assert run() == before


def test_a_renamed_file_does_not_stay_twice(folder, checkpoint, tmp_path):
    before = transcribe(folder, tmp_path / "out", checkpoint)["train"]["phones"][:]
    (folder / "Bern").rename(folder / "BE")
    rows = transcribe(folder, tmp_path / "out", checkpoint)["train"]
    assert (rows["phones"][:], set(rows["dialect"])) == (before, {"BE"})


def test_a_run_on_less_data_does_not_erase_the_rest(folder, checkpoint, tmp_path):
    before = content(transcribe(folder, tmp_path / "out", checkpoint))
    with pytest.raises(DialectHubError, match=r"would erase.*speaker1.*leaves out"):
        transcribe(folder, tmp_path / "out", checkpoint, where=["speaker_id!=speaker1"])
    assert content(load_dataset(str(tmp_path / "out"))) == before
