"""Where a row lies in its recording, from time columns under their usual names and forms."""

import logging
import math
import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from dialect_hub.corpora.columns import column_key, fold_name
from dialect_hub.corpora.tables import WORKBOOK_SUFFIXES
from dialect_hub.corpora.tables.cells import as_text
from dialect_hub.errors import DialectHubError, quoted

log = logging.getLogger(__name__)

_ROLES = {
    "start_s": "start|starts|starting|begin|beginning|beginn|anfang|onset|[xt]min|début|inizio",
    "end_s": "end|ends|ending|ende|stop|stopp|finish|schluss|[xt]max|fin",
    "duration_s": "duration|dur|dauer|durée|durata",
}
# These words also have other meanings, so they count only above times.
_LOOSE_ROLES = {
    "start_s": "from|von|ab|offset",
    "end_s": "to|until|bis|fine",
    "duration_s": "length|länge|laenge",
}
_UNITS_S = {
    "ms|msec|millis|milliseconds?|millisekunden": 0.001,
    "s|secs?|seconds?|sek|sekunden": 1.0,
    "mins?|minutes?|minuten": 60.0,
}
_TIME = "time|timestamp|timecode|s?zeit|s?zeitpunkt"
_FILLER = f"{_TIME}|t|tc|at|in|seg|segment|utt|utterance|turn|clip|audio|hh?|mm?|ss"
_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:\.\d*)?)")
_SHORTEST_S = 0.02
_LONGEST_S = 1e9


def with_times(rows: pd.DataFrame, source: str, mapping: Mapping[str, str]) -> pd.DataFrame:
    """Replace the time columns by ``start_s`` and ``duration_s``, in seconds.

    ``mapping`` goes from the columns that the user named to their names in the file.
    """
    mapping = {column_key(name): theirs for name, theirs in mapping.items()}
    found = _time_columns(rows, source, mapping)
    if "audio" in rows:
        _report_unused(rows, source, found, mapping)
    # After --column start_s=Begin_ms, the unit is in the file's name for the column.
    headers = {name: mapping.get(name, name) if name in _ROLES else name for name in found.values()}
    cells = {name: _cells(rows[name]) for name in headers}
    clock_s = _clock_unit_s(cells, headers, source)
    times = {
        role: _seconds(cells[name], headers[name], clock_s, source) for role, name in found.items()
    }
    if "end_s" in times:
        end = times.pop("end_s")
        start = times.setdefault("start_s", end - times.get("duration_s", end))
        refuse_rows(start.isna() & end.notna(), source, "has no start_s. Add it")
        times["duration_s"] = end - start
        refuse_rows(end <= start, source, f"ends before it starts. Correct its {found['end_s']}")
    if "audio" in rows and len(times) == 2 and times["duration_s"].max() < _SHORTEST_S:
        raise DialectHubError(
            f"No row of {source} lasts even {_SHORTEST_S} s. Write its times as seconds or as "
            "h:mm:ss, not as fractions of a day or with a separator for thousands."
        )
    rows = rows.drop(columns=list(set(headers) - set(times))).assign(**times)
    if "audio" in rows and "start_s" in rows:
        _refuse_open_ends(rows, source)
    return rows


def _refuse_open_ends(rows: pd.DataFrame, source: str) -> None:
    """A row without an end runs to the end of the file, which only its last row may do."""
    starts_s = rows.groupby(list(rows.filter(["audio", "channel"])), dropna=False)["start_s"]
    open_ended = rows["audio"].notna() & rows.reindex(columns=["duration_s"])["duration_s"].isna()
    overlaps = open_ended & (rows["start_s"].fillna(-1) < starts_s.transform("max"))
    refuse_rows(overlaps, source, "has no end, so it would take in later rows. Add its times")


def refuse_rows(wrong: "pd.Series[bool]", source: str, problem: str) -> None:
    """Name the first row that has a problem."""
    if wrong.any():
        raise DialectHubError(f"Row {wrong.idxmax()} of {source} {problem}.")


def names_start(header: str) -> bool:
    """Whether a column of this name holds the times at which rows start."""
    return _is_named(header, f"{_ROLES['start_s']}|{_LOOSE_ROLES['start_s']}")


def _words(name: str) -> list[str]:
    """``startTime (ms)`` and ``Startzeit_ms`` each have three words."""
    name = fold_name(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    return re.findall(r"[^\W_]+", re.sub(r"(?<=\w)(time|s?zeit)", r" \1", name))


def _is_named(name: str, role_words: str) -> bool:
    other = "|".join([_FILLER, *_UNITS_S])
    rest = " ".join(word for word in _words(name) if not re.fullmatch(other, word))
    return bool(re.fullmatch(role_words, rest))


def _holds_times(values: "pd.Series[Any]") -> bool:
    return any(re.match(r"\d", as_text(value)) for value in values.dropna().head(20))


def _time_columns(rows: pd.DataFrame, source: str, mapping: Mapping[str, str]) -> dict[str, str]:
    """The column for each of start, end and duration. The user's choice and our names lead."""
    ours = {role: role for role in _ROLES if role in rows}
    if "audio" not in rows or {"start_s", "duration_s"} <= set(ours):
        return ours
    named = {
        role: [name for name in rows.columns if _is_named(name, words)]
        for role, words in _ROLES.items()
    }
    maybe = {
        role: [name for name in rows.columns if _is_named(name, words) and _holds_times(rows[name])]
        for role, words in _LOOSE_ROLES.items()
    }
    if any("onset" in _words(name) for name in named["start_s"]):  # then an offset is an end
        maybe["end_s"] += [name for name in maybe["start_s"] if "offset" in _words(name)]
    found: dict[str, str] = {}
    for role in _ROLES:
        if role == "duration_s" and len(found) != 1:  # it would not tell where the row lies
            return ours | found
        names = named[role] or maybe[role]
        names = [name for name in names if name in mapping] or ([role] if role in ours else names)
        if len(names) > 1:
            raise DialectHubError(
                f"In {source}, each of the columns {quoted(names)} could be '{role}'. "
                f"Choose one with --column '{role}={names[0]}'."
            )
        if names:
            found[role] = names[0]
    return found


def _report_unused(
    rows: pd.DataFrame, source: str, found: Mapping[str, str], mapping: Mapping[str, str]
) -> None:
    """Other columns that look like times are named. If rows share a file, they were needed."""
    hints = f"{_ROLES['start_s']}|{_ROLES['end_s']}|{_TIME}|offset|t[012]"
    unused = [
        name
        for name in rows.columns
        if name not in (*found.values(), *mapping, "recording_start_s")
        and any(re.fullmatch(hints, word) for word in _words(name))
        and _holds_times(rows[name])
    ]
    if not unused:
        return
    message = f"In {source}, the times in {quoted(unused)} are not used."
    remedy = "To cut by them, add --column start_s=NAME --column end_s=NAME, in seconds."
    if len(found) < 2 and rows.filter(["audio", "channel"]).dropna().duplicated().any():
        raise DialectHubError(f"{message} Several rows would get the same audio. {remedy}")
    log.warning("%s %s", message, remedy)


def _cells(values: "pd.Series[Any]") -> "pd.Series[Any]":
    """Numbers as they are, and anything else as text with a decimal point."""
    if values.dtype.kind in "fiu":
        return values
    text = values.dropna().map(as_text).astype("str").str.strip()
    text = text.str.replace(",", ".").str.replace(r"['\u2019](?=\d{3})", "", regex=True)
    return text[text != ""].reindex(values.index)


def _clock_unit_s(
    cells: Mapping[str, "pd.Series[Any]"], headers: Mapping[str, str], source: str
) -> float:
    """What the last part of ``h:mm:ss`` is worth. Spreadsheets turn a typed 1:30 into 1:30:00."""
    texts = [values.dropna() for values in cells.values() if values.dtype == "str"]
    if not texts:
        return 1
    clocks = (text := pd.concat(texts))[text.str.count(":") == 2]
    clocks = clocks[clocks.str.contains("[1-9]")]
    words = {word for header in headers.values() for word in _words(header)}
    if clocks.empty or not clocks.str.endswith(":00").all() or words & {"h", "hh"}:
        return 1
    hours = pd.to_numeric(clocks.str.replace(":.*", "", regex=True), errors="coerce")
    if not source.lower().endswith(WORKBOOK_SUFFIXES) and not (hours >= 24).any():
        return 1
    if {"mm", "ss"} <= words:
        log.warning("Reading times such as %s in %s as mm:ss.", clocks.iloc[0][:-3], source)
        return 1 / 60
    raise DialectHubError(
        f"Row {clocks.index[0]} of {source} has the ambiguous time {clocks.iloc[0]}: a spreadsheet "
        "stores a typed mm:ss as hours and minutes. Say which it is in the header, "
        "as 'start (mm:ss)' or 'start (h:mm:ss)'."
    )


def _seconds(
    cells: "pd.Series[Any]", header: str, clock_s: float, source: str
) -> "pd.Series[float]":
    words = _words(header)
    units = (unit for names, unit in _UNITS_S.items() if any(re.fullmatch(names, w) for w in words))
    unit_s = 1 if "ss" in words else next(units, 1)  # ELAN writes seconds as ss.msec
    seconds = pd.to_numeric(cells, errors="coerce").astype("float64") * unit_s
    if len(written := cells[seconds.isna()].dropna()):
        seconds = seconds.fillna(written.map(lambda text: _written_seconds(text, clock_s)))
    refuse_rows(
        cells.notna() & ~seconds.between(0, _LONGEST_S),
        source,
        f"has a bad {header}. Write seconds, mm:ss or h:mm:ss, such as 12.5 or 1:02.5. If the "
        f"column is no place in the recording, rename it: --column 'other={header}'",
    )
    return seconds


def _written_seconds(text: str, clock_s: float) -> float:
    """Read ``1:02.5``, ``0:01:02`` or ``1 min 2 s``. Anything else is NaN."""
    if clock := _CLOCK.fullmatch(text):
        hours, minutes, seconds = map(float, clock.groups("0"))
        return (3600 * hours + 60 * minutes + seconds) * (clock_s if clock[1] else 1)
    if not re.fullmatch(r"(\d+(\.\d+)? ?(h|min|ms|m|sec|s) ?)+", text):
        return math.nan
    try:
        return pd.Timedelta(text).total_seconds()
    except (ValueError, OverflowError):
        return math.nan
