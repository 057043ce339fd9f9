"""The command line. Results go to stdout; progress and messages to stderr."""

import errno
import gc
import io
import logging
import os
import sys

from dialect_hub.cli.commands import app
from dialect_hub.errors import DialectHubError


def main() -> None:
    """Run a command. A fault that the user can mend ends in one message, not a traceback."""
    gc.set_threshold(10_000)  # at the default of 700, a tenth of start-up goes into collecting
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack a label's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.getLogger("dialect_hub")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    log.propagate = False
    try:
        app(prog_name="dialect-hub")
    except (DialectHubError, OSError, MemoryError) as error:
        sys.exit(f"Error: {_describe(error)}")
    finally:
        gc.freeze()  # spares the interpreter a last collection as it exits


def _describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer rows (--where, or prepare --max-rows) or fewer --jobs."
    if not isinstance(error, OSError) or not error.errno:
        return str(error)
    text = f"{error.filename}: " * bool(error.filename) + f"{os.strerror(error.errno)}."
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        text += " Earlier results are whole. Free some space, and run the same command again."
    return text
