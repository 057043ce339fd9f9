"""The commands for word stress."""

import typer

commands = typer.Typer()
