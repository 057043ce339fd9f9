"""The command line. Results go to stdout; progress and messages to stderr."""

import io
import logging
import os
import sys

from dialect_hub.cli.commands import app
from dialect_hub.errors import DialectHubError


def main() -> None:
    """Run a command. A fault that the user can mend ends in one message, not a traceback."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack a label's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.getLogger("dialect_hub")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    log.propagate = False
    try:
        app(prog_name="dialect-hub")
    except (DialectHubError, OSError) as error:
        sys.exit(f"Error: {error}")
