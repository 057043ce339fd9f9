import csv
import io
import json
import unicodedata

import pandas as pd
import pytest
from builders import speech, write_audio
from datasets import Audio, ClassLabel, Dataset, DatasetDict
from hypothesis import given
from hypothesis import strategies as st

from dialect_hub import DialectHubError
from dialect_hub.corpora.corpus import Corpus
from dialect_hub.corpora.schema import ReadOptions
from dialect_hub.corpora.sources import read_rows

ROWS = [["007", "Zürich", "tS a S"], ["NA", "nan", 'u" t['], ["b", "Zürich", "a"]]
HEADER = ["speaker_id", "dialect", "phones"]
CLEAN = "".join(",".join(row) + "\n" for row in [HEADER, *ROWS])


def read(tmp_path, content, name="table.csv", **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_rows(tmp_path / name, ReadOptions(**options))


VARIANTS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "bom": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "title": "Dialect survey, 2024\nDialect\n,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "header case": CLEAN.replace("speaker_id,dialect", "Speaker ID,DIALECT"),
    "other names": CLEAN.replace("speaker_id,dialect", "client_id,dialect_region"),
    "spaces": CLEAN.replace(",", " , "),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "label case": CLEAN.replace("b,Zürich", "b,ZÜRICH "),
    "total": CLEAN + "Total,,3",
    "header again": CLEAN + ",".join(HEADER),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_people_save_it_gives_the_clean_rows(tmp_path, variant):
    assert read(tmp_path, VARIANTS[variant])[HEADER].to_numpy().tolist() == ROWS


def test_other_formats_give_the_same_rows(tmp_path):
    table = pd.DataFrame(ROWS, columns=HEADER)
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"about": ["dialect"]}).to_excel(book, sheet_name="Notes")
        table.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=1)
    table.to_parquet(tmp_path / "t.parquet")
    table.assign(phones=table["phones"].str.split()).to_json(
        tmp_path / "t.jsonl", orient="records", lines=True
    )
    for name in ("t.xlsx", "t.parquet", "t.jsonl"):
        assert read_rows(tmp_path / name, ReadOptions())[HEADER].to_numpy().tolist() == ROWS


def test_a_merged_cell_labels_all_its_rows(tmp_path):
    table = pd.DataFrame({"dialect": ["Bern", "Bern", "Chur"], "speaker": [1, 2, 3], "text": "a"})
    table.set_index(["dialect", "speaker"]).to_excel(tmp_path / "t.xlsx", merge_cells=True)
    rows = read_rows(tmp_path / "t.xlsx", ReadOptions())
    assert (list(rows["dialect"]), list(rows["speaker_id"])) == (
        ["Bern", "Bern", "Chur"],
        ["1", "2", "3"],
    )


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize(
    "texts", [['"open', "b", "c"], ['"open', "b", 'closed"'], ['"a" b', '5"', '"']]
)
@pytest.mark.parametrize("last", [True, False])
def test_an_unmatched_quote_never_swallows_rows(tmp_path, separator, texts, last):
    rows = [["dialect", "text"], *(["x", text] for text in texts)]
    content = "\n".join(separator.join(row if last else row[::-1]) for row in rows)
    assert list(read(tmp_path, content)["text"]) == texts


CELL = st.text(alphabet='aü ,;"', max_size=6).map(lambda text: f"x{text}y")


@given(
    st.lists(st.tuples(CELL, CELL, st.booleans()), min_size=1, max_size=5), st.sampled_from(",;\t")
)
def test_well_formed_csv_reads_back(tmp_path_factory, cells, separator):
    rows = [["d", first, second + "\nmore" * broken] for first, second, broken in cells]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["dialect", "text", "note"], *rows])
    found = read(tmp_path_factory.getbasetemp(), text.getvalue())
    assert found[["dialect", "text", "note"]].to_numpy().tolist() == rows


@given(st.text(alphabet='a",;\t\n\r\0 ', max_size=40))
def test_any_text_gives_rows_or_a_message(tmp_path_factory, text):
    try:
        assert len(read(tmp_path_factory.getbasetemp(), "dialect,text\n" + text)) > 0
    except DialectHubError as error:
        assert "table.csv" in str(error)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("dialect,text\n\nx,a\nx,a,b\n", "Row 4 of .*table.csv has 3 cells"),
        ("file,start_s\na.wav,1\na.wav,soon\n", "Row 3 of .*table.csv has a bad start_s"),
        ("a,b\n1,2\n", "no header that we recognize"),
        ("label,dialect_region\nx,y\n", "--column dialect=label"),
        ("dialect,Dialect\nx,y\n", "twice"),
        ("dialect,text\n", "has no rows"),
        ("", "is empty"),
        ("file,start_s,end_s\na.wav,,3\n", "Row 2 of .* has no start_s"),
        (CLEAN.encode("utf-16-le"), "Save it as UTF-8"),
    ],
)
def test_a_bad_table_names_the_cause(tmp_path, content, message):
    with pytest.raises(DialectHubError, match=message):
        read(tmp_path, content)


def test_a_failed_look_up_is_no_dialect(tmp_path):
    assert list(read(tmp_path, "dialect,text\n#N/A,a\nNA,b\n")["dialect"].isna()) == [True, False]


def test_a_broken_json_line_is_named(tmp_path):
    with pytest.raises(DialectHubError, match="Row 2 of"):
        read(tmp_path, json.dumps({"text": "a"}) + '\n{"text": ', "t.jsonl")


def test_any_column_can_be_mapped_and_chosen_by(tmp_path):
    rows = read(
        tmp_path,
        "Wer,Gegend,dialect\na,Bern,x\nb,Chur,y\n",
        columns={"dialect": "gegend", "speaker_id": "Wer"},
    )
    assert list(Corpus(rows).select(["dialect!=bern"]).rows["speaker_id"]) == ["b"]
    with pytest.raises(DialectHubError, match="no row has dialect 'brn'"):
        Corpus(rows).select(["dialect!=Brn"])


def test_paths_are_found_however_they_are_typed(tmp_path):
    clip = write_audio(tmp_path / unicodedata.normalize("NFD", "Zürich") / "Clip.WAV", speech(0.1))
    rows = read(tmp_path, "file_name\nZürich\\Clip.WAV\n./zürich/clip.wav\n")
    assert list(rows["audio"]) == [str(clip)] * 2


def test_a_dataset_with_class_labels_and_embedded_audio(tmp_path):
    clip = write_audio(tmp_path / "a.wav", speech(0.1)).read_bytes()
    data = Dataset.from_dict(
        {"audio": [{"bytes": clip, "path": "a.wav"}], "label": [1], "speaker": [7]}
    )
    data = data.cast_column("audio", Audio(decode=False)).cast_column(
        "label", ClassLabel(names=["Bern", "Chur"])
    )
    rows = read_rows(DatasetDict(train=data, dev=data), ReadOptions())
    assert rows[["dialect", "speaker_id", "split"]].to_numpy().tolist() == [
        ["Chur", "7", "train"],
        ["Chur", "7", "validation"],
    ]
    with open(rows["audio"][0], "rb") as file:
        assert file.read() == clip
