"""The commands that compare settings and show results."""

import typer

commands = typer.Typer()
