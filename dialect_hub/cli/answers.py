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
    for file, answer in _answers(identifier, paths, unsure_below=unsure_below, explain=explain):
        readable &= _was_read(answer)
        fields = {"file": str(file), **dataclasses.asdict(answer)}
        lines = [f"{file}: {_describe(answer)}"]
        if running:
            lines += map(_describe_step, answer.running)
        else:
            del fields["running"]
        if not explain:
            del fields["explanation"]
        elif answer.explanation:
            lines += map(_describe_stretch, answer.explanation.stretches)
        print(json.dumps(fields) if as_json else "\n".join(lines), flush=True)
    return readable


def print_verifications(
    identifier: DialectIdentifier, paths: Sequence[Path], claim: str, as_json: bool
) -> bool:
    """Print a line for each file. Returns whether all of them could be read."""
    readable, claim = True, identifier.dialect_named(claim)
    for file, answer in _answers(identifier, paths):
        readable &= _was_read(answer)
        found = answer.verify(claim)
        if as_json:
            line = json.dumps({"file": str(file), **dataclasses.asdict(found)})
        elif found.score is None:
            line = f"{file}: no answer ({found.reason})"
        else:
            verdict = "accepted" if found.accepted else "rejected"
            line = f"{file}: {claim} {verdict} (score {found.score:+.2f})"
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
    identifier: DialectIdentifier, paths: Sequence[Path], **options: Any
) -> Iterator[tuple[Path, Identification]]:
    def from_text(file: Path) -> Identification | Exception:
        try:
            lines = read_lines(file)
        except (OSError, DialectHubError) as error:
            return error
        return identifier.identify_transcription(lines, **options)

    for is_text, run in itertools.groupby(
        list(_expand(paths)), lambda file: file.suffix.lower() == ".txt"
    ):
        files = list(run)
        answers = map(from_text, files) if is_text else identifier.identify_each(files, **options)
        for file, answer in zip(files, answers, strict=True):
            if isinstance(answer, Exception):
                answer = Identification(None, reason=f"unreadable: {answer}")
            yield file, answer


def _was_read(answer: Identification) -> bool:
    return not (answer.reason or "").startswith("unreadable")


def _describe_step(step: dict[str, Any]) -> str:
    return f"{step['until_s']:9.1f} s  {step['dialect']} {step['probability']:.0%}"


def _describe_stretch(stretch: dict[str, Any]) -> str:
    timed = stretch["start_s"] is not None
    span = f"{stretch['start_s']:7.2f} to {stretch['end_s']:.2f} s" if timed else ""
    return f"{span}  {stretch['support']:+.2f}  {stretch['phones']}".rstrip()


def _describe(answer: Identification) -> str:
    ranked = [
        f"{dialect} {probability:.0%}" for dialect, probability in answer.probabilities.items()
    ][:_SHOWN]
    if answer.dialect is None:
        return (
            f"{answer.reason} ({', '.join(ranked)})" if ranked else f"no dialect ({answer.reason})"
        )
    return f"{ranked[0]} (then {', '.join(ranked[1:])})"
