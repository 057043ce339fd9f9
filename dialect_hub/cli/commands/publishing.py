"""The commands that share datasets and models."""

import typer

commands = typer.Typer()
