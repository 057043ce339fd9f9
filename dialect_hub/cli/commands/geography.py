"""The commands about places."""

import typer

commands = typer.Typer()
