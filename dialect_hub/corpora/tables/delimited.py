"""CSV and TSV, with any common separator, and with or without quoting."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from dialect_hub.corpora.tables.cells import HEADER_WITHIN_ROWS, header_score, no_header, tidy
from dialect_hub.errors import DialectHubError
from dialect_hub.storage.files import read_lines

_SEPARATORS = "\t,;|"
_LINES_IN_A_CELL = 100


def read_delimited(path: Path, known: frozenset[str], quoting: bool = True) -> pd.DataFrame:
    """Read every cell as text, so that ``007``, ``nan`` and ``NA`` stay what they are.

    Without ``quoting``, every quote is plain text.
    """
    lines = read_lines(path)
    start, separator, header = _find_header(lines, known, path)
    numbers, plain = [], io.BytesIO()
    for number, record in _records(lines, start + 1, separator, len(header), path, quoting):
        numbers.append(number)
        plain.write(f"{record}\n".encode())
    del lines
    names = [str(column) for column in range(len(header))]
    grid = pd.DataFrame(columns=names)
    if numbers:
        grid = arrow_csv.read_csv(
            pa.BufferReader(plain.getvalue()),
            arrow_csv.ReadOptions(column_names=names, block_size=1 << 24),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        ).to_pandas()
    del plain
    return tidy(grid.set_axis(numbers), header)


def _find_header(lines: list[str], known: frozenset[str], path: Path) -> tuple[int, str, list[str]]:
    candidates = [
        (index, separator, _parse([line], separator) or line.split(separator))
        for index, line in enumerate(lines[:HEADER_WITHIN_ROWS])
        for separator in _SEPARATORS
    ]
    best = max(
        candidates, key=lambda found: (header_score(found[2], known), -found[0], len(found[2]))
    )
    if not header_score(best[2], known):
        raise no_header(path, next((line for line in lines if line.strip()), ""))
    return best


def _records(
    lines: list[str], index: int, separator: str, width: int, path: Path, quoting: bool
) -> Iterator[tuple[int, str]]:
    """Yield each row's line number and the row, rewritten where it is not plain CSV already."""
    while index < len(lines):
        line, used = lines[index], 1
        if line and ('"' in line or line.count(separator) != width - 1):
            cells = line.split(separator)
            if quoting:
                cells, used = _cells(lines, index, separator, width, path)
            if any(cell.strip() for cell in cells[width:]):
                raise DialectHubError(
                    f"Row {index + 1} of {path} has {len(cells)} cells, but the header has "
                    f"{width}. Put double quotes around any cell that contains {separator!r}."
                )
            cells = [*cells, *[""] * width][:width]
            line = separator.join('"' + cell.replace('"', '""') + '"' for cell in cells)
        if line:
            yield index + 1, line
        index += used


def _cells(
    lines: list[str], index: int, separator: str, width: int, path: Path
) -> tuple[list[str], int]:
    """The cells of the row that starts at a line, and the number of lines that it takes.

    A quote that is left open is plain text, unless it closes on a later line and the lines
    between could not be rows of their own.
    """
    literal = lines[index].split(separator)
    if cells := _parse(lines[index : index + 1], separator):
        return literal if len(literal) == width != len(cells) else cells, 1
    for stop in range(index + 2, min(index + _LINES_IN_A_CELL, len(lines)) + 1):
        if '"' not in lines[stop - 1] or not (cells := _parse(lines[index:stop], separator)):
            continue
        whole = [line.count(separator) >= width - 1 for line in lines[index:stop] if line.strip()]
        if len(cells) != width or all(whole):
            break
        if sum(whole) > 1:
            raise DialectHubError(
                f"Row {index + 1} of {path} opens a quote that closes in row {stop}, and the lines "
                "between look like rows. Remove the stray quotes, or save the table as xlsx."
            )
        return cells, stop - index
    return _parse_loosely(lines[index], separator), 1


def _parse(lines: list[str], separator: str) -> list[str] | None:
    """The cells of exactly one well-formed CSV record, or None."""
    ended = [line + "\n" for line in lines]
    try:
        records = list(csv.reader(ended, delimiter=separator, strict=True, skipinitialspace=True))
    except csv.Error:
        return None
    return records[0] if len(records) == 1 else None


def _parse_loosely(line: str, separator: str) -> list[str]:
    """Split a line that is not well formed: cells whose quotes pair up count as quoted."""
    edge = re.escape(separator)
    cell = rf'{edge}(?: *"((?:[^"]|"")*)" *(?={edge}|$)|([^{edge}]*))'
    return [
        quoted.replace('""', '"') or plain for quoted, plain in re.findall(cell, separator + line)
    ]
