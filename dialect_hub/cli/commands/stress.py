"""The commands for word stress."""

import codecs
import json
import sys
from pathlib import Path
from typing import Any, Literal

import typer

from dialect_hub.cli import options
from dialect_hub.cli.declaring import argument, command, flag, option
from dialect_hub.errors import DialectHubError

commands = typer.Typer(help="Learn and mark word stress.", no_args_is_help=True)

LEXICON = argument(
    "lexicon", "LEXICON", "A UniMorph or MULTEXT-East table, Sloleks XML, or a word list.", Path
)
LEXICON_READING = (
    option("--language NAME", "slovene, cyrillic or a .toml file. Default: by alphabet."),
    flag("--unchecked", "Keep Sloleks's automatically accented entries."),
)
SEED = option("--seed N", "Seed for folds and training.", int, 0, minimum=0)


@command(
    commands,
    LEXICON,
    options.MODEL_OUT,
    *LEXICON_READING,
    flag("--cross-validate", "Put the error on unseen lemmas on the card."),
    SEED,
    *options.CREDITS,
)
def train(**arguments: Any) -> None:
    """Train a model on a lexicon of accented words."""
    from dialect_hub import stress

    stress.train(**arguments)


@command(
    commands,
    LEXICON,
    option("--method NAME", "default, or a learner such as random-committee.", default="default"),
    option("--attributes SET", "For a learner: context, word or morphology."),
    option("--folds K", "The number of folds.", int, 3),
    *LEXICON_READING,
    SEED,
    options.JSON,
)
def evaluate(method: str, as_json: bool, **arguments: Any) -> None:
    """Cross-validate on lemmas that training has not seen."""
    from dialect_hub import stress
    from dialect_hub.cli.printing import print_table

    result = stress.evaluate(method=method, **arguments)
    if as_json:
        print(json.dumps(result))
        return
    named = {result["attributes"] or method: result, "without tags": result.get("without_tags")}
    rows = [
        [
            name,
            "{:.1%} ({:.1%}-{:.1%})".format(found["word_error"], *found["word_error_interval"]),
            *(f"{found[f'{unit}_error']:.1%}" for unit in ("position", "syllable")),
            *(f"{error:.1%}" for error in found["by_vowel"].values()),
        ]
        for name, found in named.items()
        if found
    ]
    print_table(
        f"Error on {result['words']:,} words of {result['families']:,} unseen lemma families "
        "(95% interval from resampling families)",
        ["", "Word", "Position only", "Syllable", *result["by_vowel"]],
        rows,
    )


@command(
    commands,
    options.MODEL,
    argument("file", "[FILE]", "Default: standard input.", Path, None),
    option("--format", "Running text or CoNLL-U.", Literal["auto", "text", "conllu"], "auto"),
    options.REVISION,
)
def mark(model: str, file: Path | None, format: str, revision: str | None) -> None:
    """Print a text with stress marks added, and nothing else changed."""
    from dialect_hub.storage.files import decode_text
    from dialect_hub.stress import StressMarker, texts

    file = None if str(file) == "-" else file
    source = file or "standard input"
    if file:
        if not file.exists():
            raise DialectHubError(f"There is no file {file}. To mark a sentence, pipe it in.")
        texts.check_size(file.stat().st_size, file)
    marker = StressMarker.from_pretrained(model, revision)
    with file.open("rb") if file else sys.stdin.buffer as stream:
        data = stream.read(texts.MAX_TEXT_CHARACTERS + 1)
    texts.check_size(len(data), source)
    text = decode_text(data, source, unicode_only=True)
    if format == "conllu" or (format == "auto" and texts.is_conllu(text)):
        marked = marker.mark_conllu(text, source)
    else:
        marked = marker.mark(text)
    sys.stdout.buffer.write(
        marked.encode("utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8")
    )
