"""Reading text files as people save them, and writing a file whole or not at all."""

import contextlib
import logging
import os
import re
import secrets
from collections.abc import Iterator
from pathlib import Path

from dialect_hub.errors import DialectHubError

log = logging.getLogger(__name__)

MAX_TEXT_BYTES = 2 << 30


def decode_text(data: bytes, source: object, unicode_only: bool = False) -> str:
    """UTF-8, UTF-16 with its byte-order mark, or else Windows-1252. Line ends are untouched."""
    from bs4.dammit import UnicodeDammit

    if not data:
        return ""
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf"
    if "\0" in text or decoded.contains_replacement_characters:
        raise DialectHubError(f"{source} holds bytes that are not text. Save it as UTF-8.")
    if not encoding.startswith("utf"):
        if unicode_only:
            raise DialectHubError(f"{source} is not UTF-8. Save it as UTF-8.")
        log.warning("%s is not UTF-8; reading it as %s.", source, encoding)
    return text


def read_lines(path: Path, unicode_only: bool = False) -> list[str]:
    """A file's lines, decoded by ``decode_text``."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise DialectHubError(f"{path} is larger than 2 GiB. Split it, or save it as Parquet.")
    text = decode_text(path.read_bytes(), path, unicode_only)
    return (re.sub(r"\r+\n|\r", "\n", text) if "\r" in text else text).split("\n")


def replace_atomically(draft: Path, path: Path) -> None:
    """Rename a file once its content is on the disk."""
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
    os.replace(draft, path)


def write_file(path: Path, content: str | bytes) -> None:
    """Replace a file in one step. Text is written as UTF-8."""
    with drafting(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


@contextlib.contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """A hidden file to write, which replaces ``path`` if all goes well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(4)}.draft")
    try:
        yield draft
        replace_atomically(draft, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error  # not the draft's name
    finally:
        draft.unlink(missing_ok=True)
