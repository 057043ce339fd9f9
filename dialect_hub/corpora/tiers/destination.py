"""Naming exported files, so that none replaces a file of the user's or joins their corpus."""

import itertools
import json
import logging
import os
import time
from collections.abc import Callable, Collection
from pathlib import Path

from dialect_hub.corpora.columns import fold_name
from dialect_hub.corpora.tiers.files import EXPORT_MARK
from dialect_hub.errors import DialectHubError
from dialect_hub.storage.files import write_file
from dialect_hub.storage.folders import content_hash

log = logging.getLogger(__name__)

_RECORD = ".dialect-hub-export.json"
_SAVE_EVERY_S = 3.0


class Destination:
    """A folder with a record of what was exported into it, and for which recording.

    A file is replaced only if it was written for the same recording, and not changed since.
    Files that come to lie within one of the ``corpus`` folders get a mark in their names.
    """

    def __init__(self, folder: Path, corpus: Collection[Path]) -> None:
        self._folder, self._corpus = folder, {path.resolve() for path in corpus}
        self._taken: set[str] = set()
        self._record: dict[str, list[str]] = {}
        self._saved_at = time.monotonic()
        if (path := folder / _RECORD).exists():
            try:
                self._record = dict(json.loads(path.read_bytes()))
            except (ValueError, TypeError) as error:
                raise DialectHubError(f"{path} is damaged. Delete it.") from error

    def write(self, stem: str, suffix: str, owner: str, writer: Callable[[Path], None]) -> Path:
        """Write under the first name that is free. ``owner`` stands for the recording."""
        if self._corpus.intersection((self._folder / stem).resolve().parents):
            stem += EXPORT_MARK
        numbered = (f"{stem} ({number}){suffix}" for number in itertools.count(2))
        names = itertools.chain([stem + suffix], numbered)
        name = next(name for name in names if self._is_free(name, owner))
        if name != stem + suffix:
            log.warning("%s is taken or was edited, so this goes to %s.", stem + suffix, name)
        writer(path := self._folder / name)
        self._taken.add(fold_name(name))  # some file systems ignore case
        self._record[name] = [owner, content_hash(path)]
        if time.monotonic() - self._saved_at > _SAVE_EVERY_S:
            self.close()
        return path

    def close(self) -> None:
        """Save the record."""
        if self._taken:
            write_file(self._folder / _RECORD, json.dumps(self._record, indent=0))
        self._saved_at = time.monotonic()

    def _is_free(self, name: str, owner: str) -> bool:
        path = self._folder / name
        if fold_name(name) in self._taken:
            return False
        if not os.path.lexists(path):
            return True
        return (
            name in self._record
            and path.is_file()
            and self._record[name] == [owner, content_hash(path)]
        )
