"""What may leave this machine: chosen columns, ids that name nobody, and no path or token."""

import hashlib
import os
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from filelock import FileLock
from huggingface_hub import get_token

from dialect_hub.corpora.columns import find_column
from dialect_hub.corpora.schema import recode, strings
from dialect_hub.corpora.speakers import PSEUDONYM
from dialect_hub.errors import DialectHubError, quoted
from dialect_hub.features import FEATURES
from dialect_hub.storage.credits import CREDIT_COLUMNS
from dialect_hub.storage.files import replace_atomically

IDS = ("id", "recording_id", "speaker_id")
_SHARED = (
    *IDS,
    *("start_s", "duration_s", "channel", "dialect", "split"),
    *CREDIT_COLUMNS,
)
_NEVER = ("audio_key", "piece")  # the first is a hash of a local path
_ABSOLUTE = r"^[~\\]|(^|/)(/|[A-Za-z]:[\\/])"
_USUAL_ROOTS = ("home", "Users", "Volumes", "content", "data", "media", "mnt", "scratch", "work")


@dataclass(frozen=True)
class PublicRows:
    """The rows that go, the columns that stay behind, and how many ids of each column changed."""

    rows: pd.DataFrame
    withheld: list[str]
    replaced: dict[str, int]


def anonymize(rows: pd.DataFrame, include: Sequence[str]) -> PublicRows:
    """Keep the columns known to be harmless and those named. Named ids go as they are."""
    names = [name for name in rows.columns if name not in _NEVER]
    named = [find_column(names, wanted) for wanted in include]
    if None in named:
        raise DialectHubError(
            f"--include: no column '{include[named.index(None)]}' among {quoted(names, 40)}."
        )
    usual = [*_SHARED, *(name for feature in FEATURES.values() for name in feature.public)]
    if "phones" not in rows and "audio" not in rows:  # beside either, text is the prompt
        usual.append("text")
    if "fold" in rows and strings(rows["fold"]).dropna().str.fullmatch(r"\d{1,3}").all():
        usual.append("fold")
    kept = rows[[name for name in names if name in usual or name in named]]
    if not {"phones", "text", "audio", "encoder_frames"} & set(kept.columns):
        raise DialectHubError(
            "The data has no transcriptions. Run `dialect-hub transcribe` first, or name what "
            "to publish: --include audio, text or encoder_frames."
        )
    replaced = {}
    for name in kept.columns.intersection(list(IDS)):
        ids = kept[name]
        unsafe = _contain(ids, _ABSOLUTE)
        if name not in named:
            unsafe |= ids.notna() & ~_contain(ids, rf"^{PSEUDONYM}[0-9a-f]{{16}}(#\d+)?$")
        if unsafe.any():
            stems = ids[unsafe].str.replace(r"#\d{4,}$", "", regex=True)
            pieces = ids[unsafe].str.replace(r"(?s)^.*?(#\d{4,})?$", r"\1", regex=True)
            kept = kept.assign(**{name: ids.mask(unsafe, _pseudonyms(stems) + pieces)})
            replaced[name] = ids[unsafe].nunique()
    return PublicRows(kept, [name for name in names if name not in kept], replaced)


def refuse_leaks(texts: "pd.Series[str]", where: str, remedy: str) -> None:
    """Stop at an absolute path of the kind that this machine has, or at an access token."""
    roots = "|".join(map(re.escape, {*_USUAL_ROOTS, *os.listdir(os.sep)}))
    path = rf"""(?:^|[\s"'=(\[,;:])(?:/(?:{roots})/[\w.-]|~/\w|[C-Z]:[\\/]+\w\w|\\\\\w\w)|file://"""
    token = "hf_[A-Za-z0-9]{30}"
    if (own := get_token()) and len(own) >= 16:
        token += f"|{re.escape(own)}"
    for pattern, what in ((token, "an access token"), (path, "a local path")):
        if _contain(texts, pattern).any():
            raise DialectHubError(f"{where} holds {what}, so nothing was pushed. {remedy}")


def _contain(texts: "pd.Series[str]", pattern: str) -> "pd.Series[bool]":
    found = pc.match_substring_regex(pa.array(texts, pa.large_string()), pattern)
    return pd.Series(found.fill_null(False).to_numpy(zero_copy_only=False), texts.index)


def _pseudonyms(ids: "pd.Series[str]") -> "pd.Series[str]":
    """A keyed hash: it agrees from push to push, and cannot be guessed."""
    key = _secret_key()
    return recode(
        ids,
        lambda id_: PSEUDONYM + hashlib.blake2b(id_.encode(), key=key, digest_size=8).hexdigest(),
    )


def _secret_key() -> bytes:
    home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    (folder := home / "dialect-hub").mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        if not (path := folder / "pseudonym-key").exists():
            (draft := folder / "draft").touch(0o600)
            draft.write_text(secrets.token_hex(32))
            replace_atomically(draft, path)
    if len(key := path.read_bytes().strip()) != 64:
        raise DialectHubError(f"{path} is damaged. Restore it, or delete it to get new pseudonyms.")
    return key
