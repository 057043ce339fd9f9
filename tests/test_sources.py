"""Folders, archives and Hub datasets as people have them, and what must not be overwritten."""

import io
import json
import os
import shutil
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shipped
from builders import phone_rows, speech, write_audio
from datasets import load_dataset
from hypothesis import given
from hypothesis import strategies as st

from dialect_hub import DialectHubError, prepare, transcribe
from dialect_hub.corpora import archives
from dialect_hub.corpora.corpus import Corpus
from dialect_hub.corpora.partition import partition
from dialect_hub.corpora.paths import relocate
from dialect_hub.corpora.schema import ReadOptions
from dialect_hub.corpora.sources import read_rows
from dialect_hub.corpora.store import open_stored

CHILE = "Chileno: Chile, Cuyo"


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(name.encode())


def read(source, *columns):
    rows = read_rows(source, ReadOptions())
    assert all(map(os.path.exists, rows["audio"]))
    return sorted(rows[list(columns)].agg(" ".join, axis=1))


@pytest.mark.parametrize(
    "pattern",
    [
        "recordings/{split}/{dialect}/{speaker}",
        "Survey 2024/{split}/{dialect}/{speaker}",
        "{split}_set/{dialect}/{speaker}",
        "{dialect}/{split}/{speaker}",
        "{dialect}/{speaker}/{split}-data",
        "{dialect}/audio/{split}/{speaker}/wav",
    ],
)
def test_split_folders_at_any_level_and_folders_that_only_wrap(tmp_path, pattern):
    expected = ["test Bern val", "train Bern anna", "train Chur carl"]
    for split, dialect, speaker in map(str.split, expected):
        touch(tmp_path, pattern.format(split=split, dialect=dialect, speaker=speaker) + "/a.wav")
    touch(tmp_path, "README.txt")
    pd.DataFrame({"Sprecher": ["anna"], "Honorar": 50}).to_excel(tmp_path / "fees.xlsx")
    assert read(tmp_path, "split", "dialect", "speaker_id") == expected


def test_a_readme_beside_the_corpus_folder(tmp_path):
    touch(tmp_path, "README.txt", "recordings/Bern/a.wav", "recordings/Chur/b.wav")
    assert read(tmp_path, "dialect") == ["Bern", "Chur"]
    (tmp_path / "recordings/list.csv").write_text("file,dialect\nBern/a.wav,Thun\n")
    assert read(tmp_path, "dialect") == ["Thun"]


def test_unclear_folders_and_tables_are_not_guessed_at(tmp_path):
    touch(tmp_path, "a/Bern_train/a.wav", "a/Bern_test/b.wav", "b/x/a.wav", "b/y/b.wav")
    with pytest.raises(DialectHubError, match="may name a split"):
        read(tmp_path / "a")
    (tmp_path / "b/list.csv").write_text("Aufnahme,Gegend\nx/a.wav,Thun\n")
    with pytest.raises(DialectHubError, match="no header that we recognize"):
        read(tmp_path / "b")


def test_a_sheet_with_accents_and_clips_in_a_subfolder(tmp_path):
    touch(tmp_path, "mp3s/0.mp3", "mp3s/1.mp3", "mp3s/2.mp3", "earlier/README.md")
    accents = [CHILE, "México", f"México,{CHILE}"]
    sheet = pd.DataFrame({"path": ["0.mp3", "1.mp3", "2.mp3"], "Accents": accents})
    sheet.to_excel(tmp_path / "sheet.xlsx", index=False)
    assert read(tmp_path, "dialect") == [CHILE, "México"]


def test_common_voice_spontaneous_speech(tmp_path):
    touch(tmp_path, "audios/0.mp3", "audios/1.mp3", "ss-reported-audios-es.tsv")
    lines = [["s0", "0.mp3", 900, "Hola", CHILE, "train"], ["s1", "1.mp3", 800, "", "México", ""]]
    header = "client_id audio_file duration_ms transcription accents split"
    shipped.tsv(tmp_path / "ss-corpus-es.tsv", header, lines)
    assert read(tmp_path, "speaker_id", "dialect") == [f"s0 {CHILE}", "s1 México"]
    assert "text" not in read_rows(tmp_path / "ss-corpus-es.tsv", ReadOptions())


def test_callfriend_as_wav(tmp_path):
    write_audio(tmp_path / "north/data/devtest/a.wav", [speech(0.1)] * 2, layout="stereo")
    write_audio(tmp_path / "south/data/evltest/b.wav", speech(0.1))
    assert read(tmp_path, "speaker_id") == ["north/a:0", "north/a:1", "south/b:0"]


def test_where_takes_commas_and_whole_numbers():
    rows = pd.DataFrame({"dialect": [CHILE, "México", "Cuyo"], "fold": ["0.0", "0", "00"]})
    assert list(Corpus(rows).select([f"dialect={CHILE},México"]).rows.index) == [0, 1]
    assert list(Corpus(rows).select([f"dialect!={CHILE}"]).rows.index) == [1, 2]
    assert (
        list(Corpus(rows).select(["fold=0"]).rows.index)
        == list(Corpus(rows).select(["fold=0.0"]).rows.index)
        == [0, 1]
    )


def test_a_speaker_has_one_spelling_and_two_labels_are_named(tmp_path, caplog):
    rows = pd.DataFrame(
        {
            "speaker": ["Anna", "anna"],
            "dialect": ["a", "b"],
            "split": ["train", "test"],
            "text": "x",
        }
    )
    with pytest.raises(DialectHubError, match="same speaker is in two splits"):
        prepare(rows, tmp_path)
    assert "more than one dialect: 'Anna'. The first has 'a', 'b'" in caplog.text


@given(st.lists(st.sampled_from([1, 5, 9, 100, 300]), min_size=3, max_size=12), st.integers(0, 9))
def test_training_gets_most_speakers(sizes, seed):
    speakers = np.repeat(np.arange(len(sizes)), sizes)
    parts = partition(np.zeros(len(speakers)), speakers, [8, 1, 1], seed)
    counts = pd.Series(speakers).groupby(parts).nunique()
    assert len(counts) == 3
    assert counts[0] >= min(len(sizes) // 2 + 1, len(sizes) - 2)


@pytest.mark.parametrize("old", ["C:\\Daten\\Korpus", "\\\\server\\share", "..\\weg"])
def test_the_audio_root_finds_windows_paths(tmp_path, old):
    touch(tmp_path, "new/bern/a.wav", "new/chur/a.wav")
    paths = pd.Series([f"{old}\\Bern\\A.WAV", f"{old.lower()}\\chur\\a.wav"])
    expected = [str(tmp_path / "new" / name / "a.wav") for name in ("bern", "chur")]
    assert list(relocate(paths, [tmp_path / "new"])) == expected
    paths.to_frame("file").to_csv(tmp_path / "t.csv")
    rows = read_rows(tmp_path / "t.csv", ReadOptions(audio_roots=[tmp_path / "new"]))
    assert list(rows["audio"]) == expected


def test_one_recording_is_a_corpus(tmp_path, checkpoint):
    clip = write_audio(tmp_path / "one.wav", speech(1))
    assert transcribe(clip, tmp_path / "out", checkpoint)["train"]["id"][:] == ["one.wav"]


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_opens_like_its_folder(tmp_path, kind, monkeypatch):
    touch(tmp_path, "in/Survey/Zürich/a.wav", "in/Survey/Chur/b.wav", "in/__MACOSX/._a.wav")
    archive = shutil.make_archive(tmp_path / "corpus", kind, tmp_path / "in")
    with monkeypatch.context() as patch:
        patch.setattr(archives, "ALWAYS_ALLOWED_BYTES", 0)
        patch.setattr(archives, "MAX_EXPANSION", 1)
        with pytest.raises(DialectHubError, match="unpacks to more than"):
            read(archive)
    assert read(archive, "dialect") == read(archive, "dialect") == ["Chur", "Zürich"]


def test_an_archive_stays_in_its_folder_and_a_broken_one_is_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("../a.wav", "x")
    assert os.listdir(archives.unpack(tmp_path / "a.zip")) == ["a.wav"]
    (tmp_path / "a.tar").write_bytes(tar({"../a.wav": b"x"}))
    (tmp_path / "b.zip").write_text("cut off")
    for name in ("a.tar", "b.zip"):
        with pytest.raises(DialectHubError, match="cannot be unpacked"):
            read(tmp_path / name)


def tar(files):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


HUB_LAYOUTS = {
    "folders": {"train/Bern/a.wav": b"a", "test/Chur/b.wav": b"b"},
    "metadata": {
        "data/train/a.wav": b"a",
        "data/train/metadata.csv": b"file_name,dialect\na.wav,Bern\n",
        "data/test/b.wav": b"b",
        "data/test/metadata.csv": b"file_name,dialect\nb.wav,Chur\n",
    },
    "shards": {
        "train-0.tar": tar({"a.wav": b"a", "a.json": json.dumps({"dialect": "Bern"}).encode()}),
        "test-0.tar": tar({"b.wav": b"b", "b.cls": b"Chur\n"}),
    },
}


@pytest.mark.parametrize("layout", HUB_LAYOUTS)
def test_hub_datasets_of_audio_files(hub, layout):
    hub.add("dataset", f"lab/{layout}", {"README.md": b"# Clips", **HUB_LAYOUTS[layout]})
    assert read(f"lab/{layout}", "split", "dialect") == ["test Chur", "train Bern"]


def test_an_audio_folder_with_configs(hub):
    configs = [{"config_name": name, "data_dir": name} for name in ("de", "fr")]
    card = f"---\nconfigs: {json.dumps(configs)}\n---\n".encode()
    clips = ("de/Bern/a.wav", "de/Chur/b.wav", "fr/Sion/c.wav", "fr/Jura/d.wav")
    hub.add("dataset", "lab/two", {"README.md": card, **{name: name.encode() for name in clips}})
    assert read("lab/two:de", "dialect") == ["Bern", "Chur"]
    assert read("lab/two:fr", "dialect") == ["Jura", "Sion"]


def test_a_transcription_is_not_replaced(transcriptions, corpus, checkpoint, tmp_path):
    out = shutil.copytree(transcriptions, tmp_path / "phones")
    part = read_rows(out, ReadOptions())[:20]
    for work in (
        lambda: prepare(corpus, out),
        lambda: prepare(part, out, split="none"),
        lambda: transcribe(part, out, checkpoint),
    ):
        with pytest.raises(DialectHubError, match="would be lost"):
            work()
    assert len(read_rows(out, ReadOptions())) == 36
    for _ in range(2):
        assert (
            len(prepare(open_stored(out), tmp_path / "ready", max_rows=9, split="none")["train"])
            == 18
        )


def test_no_source_inside_the_output_replaces_it(checkpoint, tmp_path):
    opened = prepare(phone_rows(), out := tmp_path / "out")
    file = next(out.glob("data/train-*"))
    loaded = load_dataset(str(out), split="train")
    for source in (file, file.parent, tmp_path, opened, opened["train"].select([0]), loaded):
        with pytest.raises(DialectHubError, match="is also the source"):
            prepare(source, out, split="none")
        with pytest.raises(DialectHubError, match="is also the source"):
            transcribe(source, out, checkpoint)
    assert len(read_rows(out, ReadOptions())) == 180


def test_rows_without_a_dialect_can_be_joined_on_id():
    rows = pd.DataFrame({"id": ["a", "b", "c"], "dialect": ["BE", None, "ZH"], "phones": "a"})
    other = Corpus.read(rows[1::-1].assign(phones=["b", "p"]))
    joined = Corpus.read(rows).join_on_id(other, {"phones": "phones_2"})
    assert joined.rows["phones_2"].tolist() == ["p", "b"]
    assert joined.drop_log == {"absent from a further transcription": 1}


def test_a_column_whose_name_begins_with_fold_chooses_no_fold():
    rows = pd.DataFrame({"phones": "a", "split": ["train", "test"], "fold note": "x"})
    corpus = Corpus.read(rows, where=["fold note=x"]).take_split(None, ["test"])
    assert corpus.rows["split"].tolist() == ["test"]


def test_a_table_finds_its_audio_in_zip_files_beside_it(tmp_path):
    (tmp_path / "metadata.csv").write_text("file_name,dialect\nx/a.wav,BE\nb.wav,ZH\n")
    for archive, name in (("one", "x/a.wav"), ("two", "b.wav"), ("other", "paper.pdf")):
        with zipfile.ZipFile(tmp_path / f"{archive}.zip", "w") as file:
            file.writestr(name, archive)
    rows = Corpus.read(tmp_path).rows
    assert [Path(path).read_text() for path in rows["audio"]] == ["one", "two"]


@pytest.mark.parametrize(
    "sheet", ["recording,dialect\na,BE\nb,ZH", "File;Dialekt\nA.TXT;BE\nb.txt;ZH"]
)
def test_a_sheet_describes_the_text_files_beside_it(tmp_path, sheet):
    (tmp_path / "a.txt").write_text("grüessech\nuf widerluege")
    (tmp_path / "b.txt").write_text("grüezi")
    (tmp_path / "list.csv").write_text(sheet)
    assert list(Corpus.read(tmp_path).rows["dialect"]) == ["BE", "BE", "ZH"]


@pytest.mark.parametrize("table", ["text,dialect\ngrüezi,ZH", "file,dialect\nelsewhere.wav,ZH"])
def test_notes_do_not_hide_a_table_of_speech(tmp_path, table):
    for name in ("protocol.txt", "consent.txt"):
        (tmp_path / name).write_text("Recorded in spring.")
    (tmp_path / "list.csv").write_text(table)
    assert list(Corpus.read(tmp_path).rows["dialect"]) == ["ZH"]
