"""The table's column names, and the other names that they go by."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from dialect_hub.errors import DialectHubError, quoted

ALIASES: dict[str, tuple[str, ...]] = {
    "id": ("clip_id", "utterance_id"),
    "recording_id": (),
    "start_s": (),
    "end_s": (),
    "duration_s": (),
    "channel": (),
    "speaker_id": ("client_id", "speaker", "speakerid", "sprecher"),
    "dialect": ("dialect_region", "label", "dialekt"),
    "audio": ("file_name", "filename", "file", "path", "clip_path", "audio_path", "datei"),
    "phones": ("phonemes",),
    "text": ("transcription", "transcript"),
    "split": (),
    "sentence": (),
    "postal_code": ("zipcode", "zip_code", "zip", "postcode", "plz"),
    "canton": ("kanton",),
    "place": (),
    "latitude": (),
    "longitude": (),
    "sex": ("gender",),
    "age": (),
}
_LAST_RESORTS = {"audio": ("audio_file", "audio_filepath", "audiofile", "dateiname")}
PROVENANCE = ("recognizer", "recognizer_revision", "recognizer_digest", "precision")


def fold_name(name: str) -> str:
    """A spelling that ignores case, spacing and Unicode composition."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def column_key(name: str) -> str:
    """``Speaker ID`` and ``speaker-id`` are both ``speaker_id``."""
    return re.sub(r"[ _-]+", "_", fold_name(name.replace("\ufeff", "")))


def known_keys(mapping: Mapping[str, str]) -> frozenset[str]:
    """The names by which a header row is recognized."""
    aliases = [alias for names in (*ALIASES.values(), *_LAST_RESORTS.values()) for alias in names]
    return frozenset([*ALIASES, *aliases, *map(column_key, mapping.values())])


def find_column(names: Sequence[str], wanted: str) -> str | None:
    """The one of ``names`` that a user means by ``wanted``."""
    key = column_key(wanted)
    key = next((name for name, aliases in ALIASES.items() if key in aliases), key)
    for candidate in (column_key(wanted), key):
        for name in names:
            if column_key(name) == candidate:
                return name
    return None


def standard_names(names: Sequence[str], mapping: Mapping[str, str], source: str) -> list[str]:
    """Rename the columns that we know. ``mapping`` goes from our names to the user's."""
    keys = [column_key(name) for name in names]
    if twice := sorted({key for key in keys if keys.count(key) > 1}):
        raise DialectHubError(f"{source} has the column {quoted(twice)} twice. Rename one of them.")
    ours = {}
    for name, theirs in mapping.items():
        if column_key(theirs) not in keys:
            raise DialectHubError(
                f"{source} has no column '{theirs}'. Its columns are {quoted(names, 30)}."
            )
        ours[column_key(theirs)] = column_key(name)
    for name, aliases in ALIASES.items():
        if name in ours.values():
            if name in keys:
                ours.setdefault(name, f"original_{name}")
            continue
        free = [key for key in keys if key not in ours]
        found = [key for key in free if key in aliases]
        found = found or [key for key in _LAST_RESORTS.get(name, ()) if key in free]
        if name in keys and name not in ours:
            ours[name] = name
        elif len(found) > 1:
            raise DialectHubError(
                f"In {source}, each of the columns {quoted(found)} could be '{name}'. "
                f"Choose one with --column {name}={found[0]}."
            )
        elif found:
            ours[found[0]] = name
    return [ours.get(key, name.strip()) for key, name in zip(keys, names, strict=True)]
