"""The commands that train and use a dialect model."""

from pathlib import Path
from typing import Annotated, Any

import typer

import dialect_hub
from dialect_hub.cli import options
from dialect_hub.cli.options import (
    AudioRoots,
    Columns,
    Device,
    Files,
    Json,
    ModelArgument,
    OwnRecognizer,
    Precision,
    Revision,
    Settings,
    Split,
    Transcriptions,
    Where,
)
from dialect_hub.errors import DialectHubError
from dialect_hub.imports import import_evaluate

commands = typer.Typer()


@commands.command()
def train(
    data: Transcriptions,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model folder to write.")],
    system: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="auto, ngram, prlm, gmm, gmm-prlm, phone-states, fusion or a preset.",
        ),
    ] = "auto",
    ngrams: Annotated[str | None, typer.Option(metavar="3,4", help="N-gram lengths.")] = None,
    join: Annotated[
        int | None, typer.Option(metavar="K", help="Utterances in a training example.")
    ] = None,
    tfidf: Annotated[bool | None, typer.Option(help="Weigh n-grams by tf-idf.")] = None,
    set_: Settings = None,
    recognizer: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="For audio; repeat to fuse. " + options.RECOGNIZER_HELP),
    ] = None,
    precision: Precision = "auto",
    device: Device = "auto",
    leave_out: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="Speakers or recordings to skip, as from report."),
    ] = None,
    split: Split = None,
    column: Columns = None,
    where: Where = None,
    audio_root: AudioRoots = None,
) -> None:
    """Train a model on transcriptions or recordings."""
    given: dict[str, Any] = {
        "ngrams": ngrams and options.numbers(ngrams, "--ngrams"),
        "join": join,
        "tfidf": tfidf,
    }
    settings = {name: value for name, value in given.items() if value is not None}
    settings |= options.settings(set_)
    dialect_hub.train(
        data[0],
        out,
        system,
        also=data[1:],
        settings=settings,
        leave_out=leave_out,
        split=split,
        recognizer=recognizer,
        precision=precision,
        device=device,
        **options.reading(column, where, audio_root),
    )


@commands.command()
def evaluate(
    model: ModelArgument,
    data: Transcriptions,
    join: Annotated[str, typer.Option(metavar="K,K", help="Utterances in a decision.")] = "1,5,20",
    adapt: Annotated[
        bool, typer.Option("--adapt", help="Also self-train on the unlabelled rows.")
    ] = False,
    det: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the DET curves: PNG, SVG or PDF.")
    ] = None,
    card: Annotated[
        bool, typer.Option("--card", help="Put the figures into the model's card.")
    ] = False,
    allow_seen_speakers: Annotated[
        bool,
        typer.Option("--allow-seen-speakers", help="Accept speakers that the model trained on."),
    ] = False,
    as_json: Json = False,
    revision: Revision = None,
    recognizer: OwnRecognizer = None,
    device: Device = "auto",
    split: Split = None,
    column: Columns = None,
    where: Where = None,
    audio_root: AudioRoots = None,
) -> None:
    """Measure a model on speakers that it has not seen."""
    from dialect_hub.cli.printing import print_evaluation
    from dialect_hub.evaluation.summary import named_levels

    import_evaluate()
    if card and not Path(model).is_dir():
        raise DialectHubError("--card writes into a model folder, so MODEL must be one.")
    identifier = dialect_hub.DialectIdentifier.from_pretrained(
        model, revision=revision, recognizer=recognizer, device=device
    )
    result = dialect_hub.evaluate(
        identifier,
        data[0],
        also=data[1:],
        adapt=adapt,
        join=options.numbers(join, "--join"),
        split=split,
        allow_seen_speakers=allow_seen_speakers,
        **options.reading(column, where, audio_root),
    )
    print_evaluation(result, as_json)
    if card:
        identifier.save_pretrained(model, result)
    if det:
        from dialect_hub.reporting.det import plot_det

        plot_det(named_levels(result), det)


@commands.command()
def identify(
    model: ModelArgument,
    files: Files,
    running: Annotated[
        bool, typer.Option("--running", help="Also give the answer as it develops.")
    ] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Also give the stretches that support the answer.")
    ] = False,
    unsure_below: Annotated[
        float, typer.Option(metavar="P", help="Answer unsure below this probability.")
    ] = 0.0,
    as_json: Json = False,
    revision: Revision = None,
    recognizer: OwnRecognizer = None,
    device: Device = "auto",
) -> None:
    """Tell the dialect of each file."""
    from dialect_hub.cli.answers import print_identifications

    identifier = dialect_hub.DialectIdentifier.from_pretrained(
        model, revision=revision, recognizer=recognizer, device=device
    )
    if not print_identifications(identifier, files, as_json, unsure_below, running, explain):
        raise typer.Exit(1)


@commands.command()
def verify(
    model: ModelArgument,
    files: Files,
    claim: Annotated[
        str, typer.Option("--claim", "--dialect", metavar="DIALECT", help="The claimed dialect.")
    ],
    as_json: Json = False,
    revision: Revision = None,
    recognizer: OwnRecognizer = None,
    device: Device = "auto",
) -> None:
    """Score the claim that each file is in a dialect."""
    from dialect_hub.cli.answers import print_verifications

    identifier = dialect_hub.DialectIdentifier.from_pretrained(
        model, revision=revision, recognizer=recognizer, device=device
    )
    if not print_verifications(identifier, files, claim, as_json):
        raise typer.Exit(1)
