"""One thin function for each command. Libraries are imported inside, to keep ``--help`` quick."""

from pathlib import Path
from typing import Annotated

import typer

import dialect_hub
from dialect_hub.cli import options
from dialect_hub.cli.commands import (
    answering,
    corpora,
    experiments,
    geography,
    models,
    publishing,
    stress,
)
from dialect_hub.cli.declaring import command, option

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


@command(
    app,
    option("--out DIR", "Where to keep the results.", Path, Path("dialect-hub-demo")),
    option("--recognizer NAME", f"Transcribe first. {options.RECOGNIZER_HELP}"),
)
def demo(out: Path, recognizer: str | None) -> None:
    """Run the whole pipeline on synthetic English accents."""
    from dialect_hub.cli.demo import run_demo

    run_demo(out, recognizer)


for group in (corpora, models, answering, experiments, geography, publishing):
    app.add_typer(group.commands)
app.add_typer(stress.commands, name="stress")
