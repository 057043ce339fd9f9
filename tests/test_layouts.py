import json
import os

import numpy as np
import pytest
import shipped
from builders import speech

from dialect_hub import DialectHubError
from dialect_hub.audio import decode
from dialect_hub.corpora.schema import ReadOptions
from dialect_hub.corpora.sources import read_rows


def read(path, **options):
    rows = read_rows(path, reading := ReadOptions(**options))
    assert rows["id"].is_unique
    assert all(map(os.path.exists, rows["audio"]))
    return rows, dict(reading.drop_log)


def test_stt4sg_takes_the_balanced_set_unless_another_is_named(tmp_path):
    folder = shipped.stt4sg(tmp_path / "download" / "stt4sg")
    rows, _ = read(tmp_path / "download")
    assert rows["split"].value_counts().to_dict() == {"train": 12, "validation": 4, "test": 4}
    assert set(rows["dialect"]) == {"Bern", "Zürich"}
    assert set(rows["sentence"]) == {'"Satz ohne Ende'}
    assert len(read(folder / "train_all.tsv")[0]) == 14
    (folder / "valid.tsv").unlink()
    with pytest.raises(DialectHubError, match=r"looks like STT4SG-350, but lacks 'valid\.tsv'"):
        read(folder)


@pytest.mark.parametrize(
    ("home", "export"),
    [("export_20211220_clips", True), ("export_20211220_clips-001", False), (".", True)],
)
def test_sds200_drops_invalid_clips_and_keeps_unvoted_ones(tmp_path, home, export):
    rows, left_out = read(shipped.sds200(tmp_path, home, export))
    assert (len(rows), left_out) == (9, {"clip voted invalid": 1})
    assert rows["speaker_id"].nunique() == 5
    assert rows["audio"].is_unique
    assert set(rows["age"]) == {"forties"}


def test_swissdial_is_a_test_set(tmp_path):
    entries = [
        {"id": 0, "de": "Kind", "ch_be": "Ching", "ch_zh": "Chind"},
        {"id": 12, "de": "Haus", "ch_be": "Huus"},
    ]
    (tmp_path / "sentences_ch_de_transcribed.json").write_text(json.dumps(entries))
    for name in ("be/ch_be_0000.wav", "be/ch_be_0012.wav", "ch_zh/ch_zh_0000.wav"):
        shipped.clip(tmp_path / name)
    rows, _ = read(tmp_path)
    assert list(rows["dialect"]) == ["BE", "ZH", "BE"]
    assert set(rows["split"]) == {"test"}


@pytest.mark.parametrize("column", ["accents", "accent"])
def test_common_voice_keeps_quotes_and_drops_mixed_accents(tmp_path, column):
    india = "India and South Asia (India, Pakistan, Sri Lanka)"
    accents = [india, "Scottish,Irish", f"Irish|{india}", "Scottish", ""]
    sentences = ['"Open', "b", 'closed"', '"Whole"', "e"]
    lines = [[f"s{n}", f"{n}.mp3", sentences[n], accents[n], "north" * (n == 0)] for n in range(5)]
    for n in range(5):
        shipped.clip(tmp_path / "clips" / f"{n}.mp3")
    for name, part in {"train": lines[:3], "test": lines[3:], "validated": lines}.items():
        shipped.tsv(tmp_path / f"{name}.tsv", f"client_id path sentence {column} variant", part)
    rows, left_out = read(tmp_path)
    assert list(rows["dialect"].fillna("")) == [india, "Scottish", ""]
    assert list(rows["sentence"]) == ['"Open', '"Whole"', "e"]
    assert left_out == {"speaker states several accents": 2}
    assert list(
        read(tmp_path / "validated.tsv", columns={"dialect": "variant"})[0]["dialect"].dropna()
    ) == ["north"]


def test_callfriend_has_a_speaker_on_each_channel(tmp_path):
    shipped.callfriend(tmp_path)
    sides = [speech(1, 1), speech(1, 2)]
    shipped.sphere(tmp_path / "cf_eng_n/data/train/a.sph", sides)
    shipped.sphere(tmp_path / "cf_eng_n/data/train/b.sph", sides, "ulaw,embedded-shorten-v2.00")
    rows, left_out = read(tmp_path)
    assert (len(rows), rows["speaker_id"].nunique()) == (14, 14)
    assert set(rows["split"]) == {"train", "validation", "test"}
    assert ["sph2pipe" in reason for reason in left_out] == [True]
    for row in rows[rows["audio"].str.endswith("a.sph")].itertuples():
        heard = np.concatenate(list(decode(row.audio, row.channel)))
        assert np.corrcoef(heard, sides[row.channel])[0, 1] > 0.7
    assert set(read(tmp_path / "cf_eng_s")[0]["dialect"]) == {"cf_eng_s"}


@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_timit_in_either_case_without_dr8(tmp_path, case):
    for name in ("train/dr1/fcjf0/sa1.wav", "test/dr2/mabc0/sx3.wav", "train/dr8/mxyz0/sa1.wav"):
        shipped.sphere(tmp_path / case(name), [speech(0.2)])
    rows, left_out = read(tmp_path)
    assert rows[["dialect", "speaker_id", "split", "sex"]].to_numpy().tolist() == [
        ["dr2", "mabc0", "test", "male"],
        ["dr1", "fcjf0", "train", "female"],
    ]
    assert sum(left_out.values()) == 1


def test_a_folder_for_each_dialect(tmp_path):
    for name in ("Bern/01/a.wav", "Bern/anna/a.WAV", "Chur/01/a.wav", "Chur/b.wav", "Chur/._b.wav"):
        shipped.clip(tmp_path / name)
    rows, _ = read(tmp_path)
    assert sorted(zip(rows["dialect"], rows["speaker_id"].fillna(""), strict=True)) == [
        ("Bern", "Bern/01"),
        ("Bern", "anna"),
        ("Chur", ""),
        ("Chur", "Chur/01"),
    ]


def test_a_metadata_table_in_each_split_folder(tmp_path):
    for split in ("train", "dev"):
        shipped.clip(tmp_path / split / "a.wav")
        (tmp_path / split / "metadata.csv").write_text("file_name,label\na.wav,Bern\n")
    assert list(read(tmp_path)[0]["split"]) == ["validation", "train"]


def test_a_folder_that_is_no_corpus_says_what_one_looks_like(tmp_path):
    with pytest.raises(DialectHubError, match=r"metadata\.csv"):
        read(tmp_path)
