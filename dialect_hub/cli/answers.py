"""Answering for the files named on the command line."""

import dataclasses
import itertools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from dialect_hub.api.identifier import DialectIdentifier, Identification
from dialect_hub.audio import AUDIO_SUFFIXES
from dialect_hub.corpora.layouts.files import walk
from dialect_hub.corpora.tables.cells import read_lines
from dialect_hub.errors import DialectHubError

_RUNNERS_UP = 2


def answer_files(identifier: DialectIdentifier, paths: Sequence[Path], as_json: bool) -> bool:
    """Print a line for each file. Returns whether all of them could be read."""
    readable = True
    for file, answer in _answers(identifier, list(_expand(paths))):
        if isinstance(answer, Exception):
            answer, readable = Identification(None, reason=f"unreadable: {answer}"), False
        if as_json:
            line = json.dumps({"file": str(file), **dataclasses.asdict(answer)})
        else:
            line = f"{file}: {_describe(answer)}"
        print(line, flush=True)
    return readable


def _expand(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
        elif found := [
            path / name for name in walk(path) if Path(name).suffix.lower() in AUDIO_SUFFIXES
        ]:
            yield from found
        else:
            raise DialectHubError(f"{path} holds no recordings.")


def _answers(
    identifier: DialectIdentifier, files: list[Path]
) -> Iterator[tuple[Path, Identification | Exception]]:
    for is_text, run in itertools.groupby(files, lambda file: file.suffix.lower() == ".txt"):
        group = list(run)
        answers = (
            (_from_text(identifier, file) for file in group)
            if is_text
            else identifier.identify_each(group)
        )
        yield from zip(group, answers, strict=True)


def _from_text(identifier: DialectIdentifier, file: Path) -> Identification | Exception:
    try:
        return identifier.identify_transcription(read_lines(file))
    except (OSError, DialectHubError) as error:
        return error


def _describe(answer: Identification) -> str:
    ranked = [
        f"{dialect} {probability:.0%}" for dialect, probability in answer.probabilities.items()
    ]
    if answer.dialect is None:
        return f"no dialect ({answer.reason})"
    return f"{ranked[0]} (then {', '.join(ranked[1 : 1 + _RUNNERS_UP])})"
