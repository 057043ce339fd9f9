"""The commands that compare settings and show results."""

from pathlib import Path
from typing import Annotated

import typer

import dialect_hub
from dialect_hub.cli import options
from dialect_hub.cli.options import (
    AudioRoots,
    Columns,
    DataArgument,
    Json,
    Revision,
    Settings,
    Where,
)

commands = typer.Typer()

Jobs = Annotated[int | None, typer.Option(metavar="N", help="Fits at once; one a core by default.")]


@commands.command()
def tune(
    data: DataArgument,
    system: Annotated[str, typer.Option(metavar="NAME", help="A system or a preset.")] = "ngram",
    try_: Annotated[
        list[str] | None,
        typer.Option("--try", metavar="NAME=VALUES", help="As in C=0.1..100 or ngrams=3,3+4."),
    ] = None,
    search: Annotated[str, typer.Option(metavar="HOW", help="bayes, random or grid.")] = "bayes",
    trials: Annotated[int, typer.Option(metavar="N", help="Settings to try, unless grid.")] = 20,
    folds: Annotated[int, typer.Option(metavar="K", help="Folds that share no speaker.")] = 4,
    join: Annotated[str, typer.Option(metavar="K,K", help="Utterances in a decision.")] = "1,5,20",
    set_: Settings = None,
    out: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Train the best settings into this folder.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="For the folds and the search.")] = 0,
    jobs: Jobs = None,
    as_json: Json = False,
    column: Columns = None,
    where: Where = None,
    audio_root: AudioRoots = None,
) -> None:
    """Find a system's best settings, within the training data."""
    from dialect_hub.cli.experiments import parse_space, print_tuning
    from dialect_hub.storage.model_cards import DIALECT_MODEL

    if out:
        DIALECT_MODEL.output(out).check()
    reading = options.reading(column, where, audio_root)
    found = dialect_hub.tune(
        data,
        system,
        parse_space(try_, system),
        search=search,
        trials=trials,
        folds=folds,
        join=options.numbers(join, "--join"),
        settings=options.settings(set_),
        seed=seed,
        jobs=jobs,
        **reading,
    )
    print_tuning(found, as_json)
    if out:
        dialect_hub.train(data, out, system, settings=found.settings, **reading)


@commands.command()
def sweep(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="A TOML file of settings.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    jobs: Jobs = None,
    track: Annotated[
        str | None, typer.Option(metavar="NAME", help="Log runs to trackio or wandb.")
    ] = None,
    project: Annotated[str, typer.Option(metavar="NAME", help="For --track.")] = "dialect-hub",
    as_json: Json = False,
) -> None:
    """Run every combination of some settings. The same command resumes."""
    from dialect_hub.cli.experiments import print_sweep

    table = dialect_hub.sweep(config, out, jobs=jobs, track=track, project=project)
    print_sweep(table, out, as_json)
    if table["error"].notna().any():
        raise typer.Exit(1)


@commands.command()
def report(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...",
            help="Transcriptions, a model folder and a sweep's folder, in any order.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The page to write.")] = Path(
        "report.html"
    ),
    model: Annotated[
        str | None, typer.Option("--model", metavar="MODEL", help="A model folder or a Hub id.")
    ] = None,
    revision: Revision = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write each figure as PNG and SVG.")
    ] = None,
    suspects: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a CSV for train --leave-out.")
    ] = None,
    geonames: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Put postal codes on the map.")
    ] = None,
    jobs: Jobs = None,
    column: Columns = None,
    where: Where = None,
    audio_root: AudioRoots = None,
) -> None:
    """Write one HTML page on a corpus, a model's results, and their reasons."""
    from dialect_hub.cli.experiments import sort_sources
    from dialect_hub.reporting.page import check_outputs

    check_outputs(out, suspects)
    data, model, swept = sort_sources(sources, model)
    made = dialect_hub.report(
        data[0] if data else None,
        out,
        model=dialect_hub.DialectIdentifier.from_pretrained(model, revision=revision)
        if model
        else None,
        sweep=swept,
        also=data[1:],
        geonames=geonames,
        jobs=jobs,
        **options.reading(column, where, audio_root),
    )
    if figures:
        made.save_figures(figures)
    if suspects:
        made.save_suspects(suspects)
    print(out)
