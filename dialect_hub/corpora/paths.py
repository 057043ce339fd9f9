"""Finding the audio files that a table names."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import pandas as pd

from dialect_hub.corpora.columns import loose
from dialect_hub.errors import DialectHubError

_PATHS_TRIED = 200


class Finder:
    """Finds files whose names were typed in another case or Unicode composition than on disk."""

    def __init__(self) -> None:
        self._listings: dict[str, tuple[str, set[str]] | None] = {}
        self._loose: dict[str, dict[str, str | None]] = {}

    def find(self, path: str) -> str | None:
        """The path as the disk spells it, or None. ``path`` is absolute and normalized."""
        folder, name = os.path.split(path)
        if not name:
            return path
        if folder not in self._listings:
            found = folder if os.path.isdir(folder) else self.find(folder)
            try:
                self._listings[folder] = (found, set(os.listdir(found))) if found else None
            except OSError:
                self._listings[folder] = None
        if not (listing := self._listings[folder]):
            return None
        folder, names = listing
        match = name if name in names else self._by_loose_name(folder, names).get(loose(name))
        return match and os.path.join(folder, match)

    def _by_loose_name(self, folder: str, names: set[str]) -> dict[str, str | None]:
        if folder not in self._loose:
            table = self._loose[folder] = {}
            for name in names:
                table[loose(name)] = None if loose(name) in table else name
        return self._loose[folder]


def locate(paths: "pd.Series[str]", roots: Sequence[Path]) -> "pd.Series[str]":
    """Make paths absolute. Each is looked for under the roots, and left under the first if lost."""
    finder, bases = Finder(), [os.path.abspath(root) for root in roots]

    def one(path: str) -> str:
        options = [os.path.normpath(os.path.join(base, path)) for base in bases]
        return next(filter(None, map(finder.find, options)), options[0])

    return paths.map(one, na_action="ignore").astype("str")


def relocate(paths: "pd.Series[str]", roots: Sequence[Path]) -> "pd.Series[str]":
    """Point the paths of corpora that have moved at their new folders.

    One lost file that turns up shows which old folder became which new one, and the rest follow.
    They are not matched one by one, since base names repeat across speakers.
    """
    for root in roots:
        if not root.is_dir():
            raise DialectHubError(f"--audio-root {root} is not a folder.")
        lost = paths[~exists(paths)].dropna()
        tried = [PurePosixPath(path).parts for path in lost.iloc[:: len(lost) // _PATHS_TRIED + 1]]
        moves = [
            (len(parts) - depth, str(PurePosixPath(*parts[:depth])).rstrip("/") + "/")
            for parts in tried
            for depth in range(1, len(parts))
            if root.joinpath(*parts[depth:]).is_file()
        ]
        if moves:
            old = max(moves)[1]
            moved = locate(lost[lost.str.startswith(old)].str.removeprefix(old), [root])
            paths = paths.copy()
            paths.update(moved[exists(moved)])
    return paths


def exists(paths: "pd.Series[str]") -> "pd.Series[bool]":
    """Which paths name something on disk. One listing a folder is quicker than asking for each."""
    finder = Finder()
    return pd.Series(
        [isinstance(p, str) and finder.find(p) == p for p in paths.tolist()], paths.index, bool
    )


def require_audio(rows: pd.DataFrame) -> None:
    """Refuse a corpus none of whose files is there: it has moved, or its disk is not mounted."""
    if "audio" not in rows or rows["audio"].isna().all():
        raise DialectHubError(
            "The data names no audio files. Give a column such as file_name, or map one: "
            "--column audio=Recording."
        )
    groups = rows["audio"].groupby(rows["source"]) if "source" in rows else [("", rows["audio"])]
    for _, paths in groups:
        named = paths.dropna()
        if len(named) and not any(os.path.exists(path) for path in named):
            raise DialectHubError(
                f"None of these {len(named):,} audio files is there, such as {named.iloc[0]}. "
                "If the corpus has moved, add --audio-root with its new folder."
            )
