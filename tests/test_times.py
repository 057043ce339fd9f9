"""Start and end times, as people name and write them."""

import datetime as dt

import pandas as pd
import pytest
from builders import speech, write_audio
from openpyxl import Workbook

from dialect_hub import DialectHubError, prepare
from dialect_hub.corpora.paths import require_audio
from dialect_hub.corpora.schema import ReadOptions
from dialect_hub.corpora.sources import read_rows


def spans(path, **columns):
    rows = read_rows(path, ReadOptions(columns))
    return rows[["start_s", "duration_s"]].round(6).to_numpy().tolist()


def table(folder, header, *times):
    lines = [f"a.wav;s{n};Bern;{cells}" for n, cells in enumerate(times)]
    (folder / "t.csv").write_text("\n".join([f"file;speaker;dialect;{header}", *lines]))
    return folder / "t.csv"


def workbook(folder, header, *times):
    book = Workbook()
    for row in [["file", *header], *(["a.wav", *cells] for cells in times)]:
        book.active.append(row)
    book.save(folder / "t.xlsx")
    return folder / "t.xlsx"


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        *(
            (header, "61.5;64")
            for header in (
                *("start;end", "start_s;end", "Begin;Stop", "onset;offset", "xmin;xmax"),
                *("tmin;tmax", "start_time;end_time", "startTime;endTime", "starttime;endtime"),
                *("Anfang;Ende", "von;bis", "Startzeit;Endzeit", "Anfangszeit;Endzeit [s]"),
                "Begin Time - ss.msec;End Time - ss.msec",
            )
        ),
        *((header, "61,5;2,5") for header in ("start;duration", "offset;duration", "Beginn;Dauer")),
        ("end;length", "64;2.5"),
        ("start;end;duration", "61.5;64;9"),
        ("start_ms;End (msec)", "61500;64'000"),
        ("start_s;duration_ms", "61.5;2500"),
        ("start;end", "1:01.5;01:04"),
        ("start;end", "00:01:01,500;0:01:04"),
        ("start;end", "1 min 1.5 s;64s"),
    ],
)
def test_the_usual_names_and_forms_give_seconds(tmp_path, header, cells):
    assert spans(table(tmp_path, header, cells)) == [[61.5, 2.5]]


def test_a_mapped_column_takes_its_unit_from_either_name(tmp_path):
    path = table(tmp_path, "a;b_ms", "1500;4000")
    assert spans(path, start_ms="a", end_s="b_ms") == [[1.5, 2.5]]


def test_spreadsheet_times_and_durations(tmp_path):
    cells = [dt.time(0, 1, 1, 500000), dt.timedelta(seconds=64)], [dt.time(0), "0:03"]
    assert spans(workbook(tmp_path, ["Start", "End"], *cells)) == [[61.5, 2.5], [0, 3]]


def test_a_typed_spreadsheet_time_is_ambiguous_until_the_header_tells(tmp_path):
    cells = [dt.time(1, 30), dt.timedelta(hours=25)]
    with pytest.raises(DialectHubError, match=r"Row 2 .* ambiguous time 01:30:00"):
        spans(workbook(tmp_path, ["start", "end"], cells))
    assert spans(workbook(tmp_path, ["start (mm:ss)", "end"], cells)) == [[90, 1410]]
    assert spans(workbook(tmp_path, ["start (h:mm:ss)", "end"], cells)) == [[5400, 84600]]


@pytest.mark.parametrize(
    ("header", "cells", "message"),
    [
        ("start_sample;end_sample", "0;16000", "'start_sample', 'end_sample' are not used"),
        ("start;end_frame", "0;100", "'end_frame' are not used"),
        ("start;begin;end", "0;0;1", "could be 'start_s'"),
        ("start;end", "1:75;2:00", "Row 2 .* has a bad start"),
        ("start;end", "0.0001;0.0002", "fractions of a day"),
    ],
)
def test_times_that_are_not_understood_are_refused(tmp_path, header, cells, message):
    with pytest.raises(DialectHubError, match=message):
        spans(table(tmp_path, header, cells, cells))


def test_only_the_last_row_of_a_file_may_lack_an_end(tmp_path):
    assert spans(table(tmp_path, "start;end", "0;2", "2;"))[1][0] == 2
    for first in ("0;", ";"):
        with pytest.raises(DialectHubError, match=r"Row 2 .* has no end"):
            spans(table(tmp_path, "start;end", first, "2;3"))


def test_other_columns_are_not_taken_for_times(tmp_path, caplog):
    rows = read_rows(table(tmp_path, "from;duration;start_year", "Thun;3;1990"), ReadOptions())
    assert not {"start_s", "duration_s"} & set(rows)
    assert "'start_year' are not used" in caplog.text


def test_speakers_of_one_file_need_times(tmp_path):
    write_audio(tmp_path / "a.wav", speech(0.1))
    with pytest.raises(DialectHubError, match="'s0', 's1' would get the same audio"):
        require_audio(read_rows(table(tmp_path, "x;y", "0;1", "1;2"), ReadOptions()))


def test_prepare_names_times_outside_the_recording(tmp_path):
    write_audio(tmp_path / "a.wav", speech(2))
    path = table(tmp_path, "start;end", "0;1000", "1000;2000")
    with pytest.raises(DialectHubError, match=r"2 of 2 rows lie outside.*a\.wav@1000.*start_ms"):
        prepare(path, tmp_path / "a", split="none")
    rows = prepare(
        path, tmp_path / "a", split="none", columns={"start_ms": "start", "end_ms": "end"}
    )
    assert rows["train"]["start_s"][:] == [0, 1]
    columns = {"old_start": "start", "old_end": "end"}
    assert "start_s" not in read_rows(path, ReadOptions(columns))


def test_durations_in_a_data_frame():
    rows = pd.DataFrame({"file": "a.wav", "start": pd.to_timedelta([1.5], "s"), "end": 4})
    assert spans(rows) == [[1.5, 2.5]]
