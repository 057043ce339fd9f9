"""The folder for results that can be made again: quantized networks, digests, transcriptions."""

import atexit
import functools
import logging
import os
import shutil
import tempfile
from pathlib import Path

log = logging.getLogger(__name__)


def cache_folder(name: str) -> Path:
    """A writable subfolder of ``$DIALECT_HUB_CACHE``, or else of ``~/.cache/dialect-hub``."""
    folder = cache_root() / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        folder = _temporary_root(cache_root()) / name
        folder.mkdir(parents=True, exist_ok=True)
    return folder


def cache_root() -> Path:
    """Where the cache is, whether or not it can be written."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("DIALECT_HUB_CACHE") or home / "dialect-hub")


def file_state(path: str | Path) -> tuple[int, int, int]:
    """What tells that a file has changed. The change time catches copies that keep their date."""
    stat = os.stat(path)
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


@functools.cache
def _temporary_root(root: Path) -> Path:
    log.warning(
        "The cache %s cannot be written, so this run keeps nothing for the next. "
        "Set DIALECT_HUB_CACHE to a writable folder.",
        root,
    )
    folder = tempfile.mkdtemp(prefix="dialect-hub-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
