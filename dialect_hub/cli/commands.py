"""One thin function for each command. Libraries are imported inside, to keep ``--help`` quick."""

import importlib
from pathlib import Path
from typing import Annotated, Any

import typer

import dialect_hub
from dialect_hub.cli import options
from dialect_hub.cli.options import (
    AudioRoots,
    Columns,
    DataArgument,
    Device,
    Files,
    Json,
    ModelArgument,
    OwnRecognizer,
    Precision,
    Split,
    Transcriptions,
    Where,
)
from dialect_hub.importing import hidden

app = typer.Typer(
    help="Tell which dialect someone speaks. Start with: dialect-hub demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback(invoke_without_command=True)
def _version(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        print(dialect_hub.__version__)
        raise typer.Exit


@app.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to keep the results.")] = Path(
        "dialect-hub-demo"
    ),
    recognizer: Annotated[
        str, typer.Option(metavar="NAME", help=options.RECOGNIZER_HELP)
    ] = "english",
) -> None:
    """Run the whole pipeline on synthetic English accents."""
    from dialect_hub.cli.demo import run_demo

    run_demo(out, recognizer)


@app.command()
def prepare(
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="Corpus folders, tables or Hub ids.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The dataset folder to write.")],
    regions: Annotated[
        str | None,
        typer.Option(
            metavar="TABLE", help="Postal codes with regions, a labelled corpus, or cantons."
        ),
    ] = None,
    relabel: Annotated[
        bool, typer.Option("--relabel", help="Take every label from --regions.")
    ] = False,
    rescue: Annotated[
        str | None, typer.Option(metavar="HOW", help="Guess unknown codes: canton or nearest.")
    ] = None,
    geonames: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="GeoNames postal codes.")
    ] = None,
    max_rows: Annotated[
        int | None, typer.Option(metavar="N", help="The most rows of a dialect.")
    ] = None,
    split: Annotated[str, typer.Option(metavar="HOW", help="auto, keep, new or none.")] = "auto",
    ratios: Annotated[
        str | None, typer.Option(metavar="80,10,10", help="Train, validation and test.")
    ] = None,
    group: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also keep these apart, as in place.")
    ] = None,
    folds: Annotated[int | None, typer.Option(metavar="K", help="Add a column of folds.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="For the cap and the splits.")] = 0,
    check_audio: Annotated[
        bool, typer.Option(help="Look for the audio files and compare them.")
    ] = True,
    column: Columns = None,
    where: Where = None,
    audio_root: AudioRoots = None,
) -> None:
    """Merge, label, balance and split corpora into one dataset."""
    from dialect_hub.api.preparation import Preparation, write_prepared
    from dialect_hub.cli.printing import print_corpus

    chosen = Preparation(
        regions=regions,
        relabel=relabel,
        rescue=rescue,
        geonames=geonames,
        max_rows=max_rows,
        split=split,
        ratios=options.numbers(ratios.replace(":", ","), "--ratios") if ratios else None,
        group=group,
        folds=folds,
        seed=seed,
        check_audio=check_audio,
        columns=options.pairs(column, "--column"),
        where=where or (),
        audio_roots=audio_root or (),
    )
    print_corpus(write_prepared(sources, out, chosen))


@app.command()
def transcribe(
    data: DataArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The dataset folder to write.")],
    recognizer: Annotated[
        str, typer.Option(metavar="NAME", help=options.RECOGNIZER_HELP)
    ] = "multipa",
    precision: Precision = "auto",
    device: Device = "auto",
    states: Annotated[bool, typer.Option(help="Store phone states, for the best system.")] = True,
    column: Columns = None,
    where: Where = None,
    audio_root: AudioRoots = None,
) -> None:
    """Turn recordings into phones. The same command resumes."""
    from dialect_hub.api.transcription import write_transcriptions
    from dialect_hub.corpora.schema import Reading

    reading = Reading.of(options.pairs(column, "--column"), audio_root or ())
    write_transcriptions(
        data,
        out,
        reading,
        where or (),
        recognizer,
        precision=precision,
        device=device,
        states=states,
    )


@app.command()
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
    set_: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Any other setting, as in C=10."),
    ] = None,
    recognizer: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="For audio; repeat to fuse. " + options.RECOGNIZER_HELP),
    ] = None,
    precision: Precision = "auto",
    device: Device = "auto",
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
    settings |= {
        name: options.setting(value) for name, value in options.pairs(set_, "--set").items()
    }
    dialect_hub.train(
        data[0],
        out,
        system,
        also=data[1:],
        settings=settings,
        split=split,
        where=where or (),
        recognizer=recognizer,
        precision=precision,
        device=device,
        columns=options.pairs(column, "--column"),
        audio_roots=audio_root or (),
    )


@app.command()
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
    allow_seen_speakers: Annotated[
        bool,
        typer.Option("--allow-seen-speakers", help="Accept speakers that the model trained on."),
    ] = False,
    as_json: Json = False,
    recognizer: OwnRecognizer = None,
    device: Device = "auto",
    split: Split = None,
    column: Columns = None,
    where: Where = None,
    audio_root: AudioRoots = None,
) -> None:
    """Measure a model on speakers that it has not seen."""
    from dialect_hub.cli.printing import named_levels, print_evaluation

    with hidden("transformers"):  # evaluate wants it for pipelines that this process never uses
        importlib.import_module("evaluate")
    result = dialect_hub.evaluate(
        dialect_hub.DialectIdentifier.from_pretrained(model, recognizer=recognizer, device=device),
        data[0],
        also=data[1:],
        adapt=adapt,
        join=options.numbers(join, "--join"),
        split=split,
        where=where or (),
        allow_seen_speakers=allow_seen_speakers,
        columns=options.pairs(column, "--column"),
        audio_roots=audio_root or (),
    )
    print_evaluation(result, as_json)
    if det:
        from dialect_hub.evaluation.plots import plot_det

        plot_det(named_levels(result), det)


@app.command()
def identify(
    model: ModelArgument,
    files: Files,
    running: Annotated[
        bool, typer.Option("--running", help="Also give the answer as it develops.")
    ] = False,
    unsure_below: Annotated[
        float, typer.Option(metavar="P", help="Answer unsure below this probability.")
    ] = 0.0,
    as_json: Json = False,
    recognizer: OwnRecognizer = None,
    device: Device = "auto",
) -> None:
    """Tell the dialect of each file."""
    from dialect_hub.cli.answers import print_identifications

    identifier = dialect_hub.DialectIdentifier.from_pretrained(
        model, recognizer=recognizer, device=device
    )
    if not print_identifications(identifier, files, as_json, unsure_below, running):
        raise typer.Exit(1)


@app.command()
def verify(
    model: ModelArgument,
    files: Files,
    claim: Annotated[
        str, typer.Option("--claim", "--dialect", metavar="DIALECT", help="The claimed dialect.")
    ],
    as_json: Json = False,
    recognizer: OwnRecognizer = None,
    device: Device = "auto",
) -> None:
    """Score the claim that each file is in a dialect."""
    from dialect_hub.cli.answers import print_verifications

    identifier = dialect_hub.DialectIdentifier.from_pretrained(
        model, recognizer=recognizer, device=device
    )
    if not print_verifications(identifier, files, claim, as_json):
        raise typer.Exit(1)
