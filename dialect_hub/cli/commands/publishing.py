"""The commands that share datasets and models."""

import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import dialect_hub
from dialect_hub.cli import options
from dialect_hub.cli.options import (
    AudioRoots,
    Columns,
    Credit,
    Include,
    License,
    Public,
    Where,
)

if TYPE_CHECKING:
    from dialect_hub.hub.uploads import Upload

commands = typer.Typer()

DryRun = Annotated[bool, typer.Option("--dry-run", help="Only list what would go.")]
HubRecognizers = Annotated[
    list[str] | None,
    typer.Option(metavar="ID", help="The Hub id of a recognizer that was used from a folder."),
]


@commands.command()
def push(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="Data, or a model folder.")],
    repo_id: Annotated[str, typer.Argument(metavar="OWNER/NAME", help="The Hub repository.")],
    public: Public = False,
    dry_run: DryRun = False,
    include: Include = None,
    recognizer: HubRecognizers = None,
    credit: Credit = None,
    license: License = None,
    config: Annotated[
        str | None, typer.Option(metavar="NAME", help="The config, if not the recognizer's name.")
    ] = None,
    column: Columns = None,
    where: Where = None,
    audio_root: AudioRoots = None,
) -> None:
    """Send transcriptions or a model to the Hub, privately by default."""
    print_upload(
        dialect_hub.push(
            source,
            repo_id,
            public=public,
            dry_run=dry_run,
            include=include or (),
            recognizer=recognizer or (),
            credit=credit,
            license=license,
            config=config,
            where=where or (),
            columns=options.pairs(column, "--column"),
            audio_roots=audio_root or (),
        )
    )


def print_upload(upload: "Upload") -> None:
    """Print what went, or would go, and what stayed behind."""
    verb = "Pushed" if upload.revision else "Would push"
    print(f"{verb} to {upload.url} ({'private' if upload.private else 'PUBLIC'}):")
    sizes: Counter[str] = Counter()
    for name, size in upload.files.items():  # a Space's copy of this package takes one line
        sizes[re.sub("^dialect_hub/.*", "dialect_hub/", name)] += size
    for name, size in sizes.items():
        print(f"{size:>15,} bytes  {name}")
    replaced = [f"{name} ({count:,})" for name, count in upload.replaced.items()]
    for title, values in (
        ("Removes", upload.removed),
        (f"Columns of the config {upload.config}", upload.columns),
        ("Stays behind, unless --include names it", upload.withheld),
        ("Ids replaced by pseudonyms", replaced),
        ("Revision", [upload.revision] if upload.revision else []),
    ):
        if values:
            print(f"{title}: {', '.join(values)}")


@commands.command()
def serve(
    model: options.ModelArgument,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="0.0.0.0 opens it to other machines.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(metavar="N", help="By default, the first free one from 7860.")
    ] = None,
    revision: options.Revision = None,
    recognizer: options.OwnRecognizer = None,
    device: options.Device = "auto",
) -> None:
    """Try a model in the browser."""
    dialect_hub.serve(
        model, host=host, port=port, revision=revision, recognizer=recognizer, device=device
    )


@commands.command()
def space(
    model: options.ModelArgument,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder to write.")] = None,
    push: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME", help="The Space to push to.")
    ] = None,
    public: Public = False,
    dry_run: DryRun = False,
    revision: options.Revision = None,
    recognizer: HubRecognizers = None,
    include: Include = None,
) -> None:
    """Write or push the demo of a model as a Hugging Face Space."""
    upload = dialect_hub.space(
        model,
        out,
        push=push,
        public=public,
        dry_run=dry_run,
        revision=revision,
        recognizer=recognizer or (),
        include=include or (),
    )
    if upload:
        print_upload(upload)
