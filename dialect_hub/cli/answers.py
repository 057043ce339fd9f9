"""Answering for the files named on the command line."""

import dataclasses
import itertools
import json
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from dialect_hub.audio import is_audio
from dialect_hub.corpora.layouts.files import walk
from dialect_hub.errors import DialectHubError, quoted
from dialect_hub.identifier import DialectIdentifier
from dialect_hub.inference.answers import Identification
from dialect_hub.storage.files import read_lines

log = logging.getLogger(__name__)

_SHOWN = 3


def print_identifications(
    identifier: DialectIdentifier,
    paths: Sequence[Path],
    as_json: bool,
    unsure_below: float,
    running: bool,
    explain: bool,
) -> bool:
    """Print a line for each file. Returns whether all of them could be read."""
    readable = True
    for file, answer, read in _answers(identifier, paths, unsure_below, explain):
        readable &= read
        fields = {"file": str(file), **dataclasses.asdict(answer)}
        steps = answer.running if running else []
        if not running:
            del fields["running"]
        lines = [
            f"{step['until_s']:9.1f} s  {step['dialect']} {step['probability']:.0%}"
            for step in steps
        ]
        if not explain:
            del fields["explanation"]
        elif answer.explanation:
            lines += map(_describe_stretch, answer.explanation.stretches)
        print(
            json.dumps(fields) if as_json else "\n".join([f"{file}: {_describe(answer)}", *lines]),
            flush=True,
        )
    return readable


def print_verifications(
    identifier: DialectIdentifier, paths: Sequence[Path], claim: str, as_json: bool
) -> bool:
    """Print a line for each file. Returns whether all of them could be read."""
    readable, claim = True, identifier.dialect_named(claim)
    for file, answer, read in _answers(identifier, paths, 0, False):
        readable &= read
        found = answer.verify(claim)
        verdict = f"no answer ({found.reason})"
        if found.score is not None:
            verdict = (
                f"{claim} {'accepted' if found.accepted else 'rejected'} (score {found.score:+.2f})"
            )
        line = (
            json.dumps({"file": str(file), **dataclasses.asdict(found)})
            if as_json
            else f"{file}: {verdict}"
        )
        print(line, flush=True)
    return readable


def _expand(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        names = list(walk(path))
        if others := [name for name in names if not is_audio(name)]:
            log.warning(
                "Passing over files in %s that are not named like recordings: %s. "
                "To try one, give its own path.",
                path,
                quoted(others),
            )
        if len(others) == len(names):
            raise DialectHubError(f"{path} holds no recordings.")
        yield from (path / name for name in names if is_audio(name))


def _answers(
    identifier: DialectIdentifier, paths: Sequence[Path], unsure_below: float, explain: bool
) -> Iterator[tuple[Path, Identification, bool]]:
    """Each file, its answer, and whether it could be read."""

    def from_text(file: Path) -> Identification | Exception:
        try:
            lines = read_lines(file)
        except (OSError, DialectHubError) as error:
            return error
        return identifier.identify_transcription(lines, unsure_below=unsure_below, explain=explain)

    for is_text, run in itertools.groupby(
        list(_expand(paths)), lambda file: file.suffix.lower() == ".txt"
    ):
        files = list(run)
        answers = (
            map(from_text, files)
            if is_text
            else identifier.identify_each(files, unsure_below=unsure_below, explain=explain)
        )
        for file, answer in zip(files, answers, strict=True):
            if isinstance(answer, Exception):
                yield file, Identification(None, reason=f"unreadable: {answer}"), False
            else:
                yield file, answer, not (answer.reason or "").startswith("unreadable")


def _describe_stretch(stretch: dict[str, Any]) -> str:
    timed = stretch["start_s"] is not None
    span = f"{stretch['start_s']:7.2f} to {stretch['end_s']:.2f} s" if timed else ""
    return f"{span}  {stretch['support']:+.2f}  {stretch['phones']}".rstrip()


def _describe(answer: Identification) -> str:
    ranked = [
        f"{dialect} {probability:.0%}" for dialect, probability in answer.probabilities.items()
    ][:_SHOWN]
    if answer.dialect is None:
        return f"unsure ({', '.join(ranked)})" if ranked else f"no dialect ({answer.reason})"
    return f"{ranked[0]} (then {', '.join(ranked[1:])})"
