"""The commands for word stress."""

import codecs
import json
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from dialect_hub.cli.options import Credit, Json, License, ModelArgument, Revision
from dialect_hub.errors import DialectHubError

commands = typer.Typer(help="Learn and mark word stress.", no_args_is_help=True)

LexiconArgument = Annotated[
    Path,
    typer.Argument(
        metavar="LEXICON", help="A UniMorph or MULTEXT-East table, Sloleks XML, or a word list."
    ),
]
Language = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="slovene, cyrillic or a .toml file. Default: by alphabet."),
]
Unchecked = Annotated[
    bool, typer.Option("--unchecked", help="Keep Sloleks's automatically accented entries.")
]
Seed = Annotated[int, typer.Option(metavar="N", min=0, help="Seed for folds and training.")]


@commands.command()
def train(
    lexicon: LexiconArgument,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model folder to write.")],
    language: Language = None,
    unchecked: Unchecked = False,
    cross_validate: Annotated[
        bool, typer.Option("--cross-validate", help="Put the error on unseen lemmas on the card.")
    ] = False,
    seed: Seed = 0,
    credit: Credit = None,
    license: License = None,
) -> None:
    """Train a model on a lexicon of accented words."""
    from dialect_hub import stress

    stress.train(
        lexicon,
        out,
        language=language,
        unchecked=unchecked,
        cross_validate=cross_validate,
        seed=seed,
        credit=credit,
        license=license,
    )


@commands.command()
def evaluate(
    lexicon: LexiconArgument,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="default, or a learner such as random-committee.")
    ] = "default",
    attributes: Annotated[
        str | None, typer.Option(metavar="SET", help="For a learner: context, word or morphology.")
    ] = None,
    folds: Annotated[int, typer.Option(metavar="K", help="The number of folds.")] = 3,
    language: Language = None,
    unchecked: Unchecked = False,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Cross-validate on lemmas that training has not seen."""
    from dialect_hub import stress
    from dialect_hub.cli.printing import print_table

    result = stress.evaluate(
        lexicon, method, attributes, folds=folds, seed=seed, language=language, unchecked=unchecked
    )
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


@commands.command()
def mark(
    model: ModelArgument,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Default: standard input.")
    ] = None,
    format: Annotated[
        Literal["auto", "text", "conllu"], typer.Option(help="Running text or CoNLL-U.")
    ] = "auto",
    revision: Revision = None,
) -> None:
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
