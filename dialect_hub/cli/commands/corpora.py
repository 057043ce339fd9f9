"""The commands that write datasets."""

import os
from pathlib import Path
from typing import Annotated

import typer

import dialect_hub
from dialect_hub.cli import options
from dialect_hub.cli.commands.publishing import print_upload
from dialect_hub.cli.options import (
    AudioRoots,
    Columns,
    Credit,
    DataArgument,
    Device,
    Include,
    License,
    Precision,
    Public,
    Where,
)
from dialect_hub.errors import DialectHubError

commands = typer.Typer()


@commands.command()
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
    credit: Credit = None,
    license: License = None,
) -> None:
    """Merge, label, balance and split corpora into one dataset."""
    from dialect_hub.cli.printing import print_corpus
    from dialect_hub.workflows.prepare import Preparation, write_prepared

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
        **options.reading(column, where, audio_root),
        credit=credit,
        license=license,
    )
    print_corpus(write_prepared(sources, out, chosen))


@commands.command()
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
    credit: Credit = None,
    license: License = None,
    push: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME", help="Then push to this Hub repository.")
    ] = None,
    public: Public = False,
    include: Include = None,
) -> None:
    """Turn recordings into phones. The same command resumes."""
    if (public or include) and not push:
        raise DialectHubError("--public and --include belong to --push OWNER/NAME.")
    if os.environ.get("RANK", "0") != "0":  # of several processes, the first pushes
        push = None
    if push:
        from dialect_hub.workflows.push import dataset_repository

        dataset_repository(push, public=public)  # a refusal should not wait for hours of work
    dialect_hub.transcribe(
        data,
        out,
        recognizer,
        **options.reading(column, where, audio_root),
        load=False,
        credit=credit,
        license=license,
        precision=precision,
        device=device,
        states=states,
    )
    if push:
        print_upload(dialect_hub.push(out, push, public=public, include=include or ()))
