"""Options that several commands share, and parsing their values."""

from pathlib import Path
from typing import Annotated, Any

import typer

from dialect_hub.errors import DialectHubError

DataArgument = Annotated[
    str,
    typer.Argument(metavar="DATA", help="A dataset folder, a corpus folder, a table or a Hub id."),
]
ModelArgument = Annotated[str, typer.Argument(metavar="MODEL", help="A model folder or a Hub id.")]
Revision = Annotated[
    str | None, typer.Option(metavar="REV", help="A Hub model's branch, tag or commit.")
]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="OURS=YOURS", help="Map a column, as in dialect=Region."),
]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="CONDITION", help="Keep only some rows, as in fold=0 or 'fold!=0'."),
]
Split = Annotated[str | None, typer.Option(metavar="NAME", help="Another split to use, or all.")]
AudioRoots = Annotated[
    list[Path] | None,
    typer.Option("--audio-root", metavar="DIR", help="Where the audio is, if it has moved."),
]
Precision = Annotated[
    str, typer.Option(metavar="NAME", help="auto, float32, int8 (CPU), float16 (GPU) or bfloat16.")
]
Device = Annotated[str, typer.Option(metavar="NAME", help="auto, cpu or cuda.")]
OwnRecognizer = Annotated[
    str | None,
    typer.Option(
        "--recognizer", metavar="NAME", help="Where the model's recognizer is, if it has moved."
    ),
]
Files = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...", help="Recordings, folders of them, or .txt files of transcriptions."
    ),
]
Transcriptions = Annotated[
    list[str],
    typer.Argument(
        metavar="DATA...",
        help="A dataset, corpus, table or Hub id. More are the same rows by other recognizers.",
    ),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Any other setting, as in C=10."),
]
Public = Annotated[
    bool, typer.Option("--public", help="Create a public repository, or accept one that is.")
]
Include = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="Also send this column, as in sentence or audio."),
]
Credit = Annotated[
    str | None, typer.Option(metavar="TEXT", help="The corpus and its makers, for the cards.")
]
License = Annotated[
    str | None,
    typer.Option("--license", metavar="NAME", help="The corpus's licence, as in cc-by-4.0."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
RECOGNIZER_HELP = "multipa, wav2vec2phoneme, dutch, english, pocketsphinx, a Hub id or a folder."


def pairs(values: list[str] | None, option: str) -> dict[str, str]:
    """Parse repeated ``NAME=VALUE`` options."""
    for value in values or []:
        if "=" not in value:
            raise DialectHubError(f"{option} takes NAME=VALUE, not '{value}'.")
    return {
        name.strip(): value for name, _, value in (item.partition("=") for item in values or [])
    }


def reading(
    column: list[str] | None, where: list[str] | None, audio_root: list[Path] | None
) -> dict[str, Any]:
    """The options for reading data, as the API's keyword arguments."""
    return {
        "columns": pairs(column, "--column"),
        "where": where or (),
        "audio_roots": audio_root or (),
    }


def settings(values: list[str] | None) -> dict[str, Any]:
    """Parse repeated ``--set`` options."""
    return {name: setting(value) for name, value in pairs(values, "--set").items()}


def numbers(text: str, option: str) -> list[int]:
    """Parse ``1,5,20`` or ``2-6``."""
    try:
        ranges = [[int(end) for end in part.split("-", 1)] for part in text.split(",")]
    except ValueError:
        raise DialectHubError(
            f"{option} takes whole numbers such as 1,5,20 or 2-6, not '{text}'."
        ) from None
    return [
        number for ends in ranges for number in range(ends[0], min(ends[-1], ends[0] + 1000) + 1)
    ]


def setting(text: str) -> Any:
    """Parse a setting's value: a number, true, false, none, a word, or several with commas."""
    if "," in text:
        return [setting(part) for part in text.split(",")]
    for convert in (int, float):
        try:
            return convert(text)
        except ValueError:
            continue
    return {"true": True, "false": False, "none": None}.get(text.strip().lower(), text.strip())
