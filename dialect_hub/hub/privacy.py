"""What may leave this machine: chosen columns, ids that name nobody, and no path or token."""

import hashlib
import os
import re
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from filelock import FileLock
from huggingface_hub import get_token

from dialect_hub.corpora.columns import PROVENANCE, find_column
from dialect_hub.corpora.schema import recode, strings
from dialect_hub.errors import DialectHubError, some
from dialect_hub.hub.credits import CREDIT_COLUMNS
from dialect_hub.hub.folders import settle

IDS = ("id", "recording_id", "speaker_id")
_SHARED = (
    *IDS,
    *("start_s", "duration_s", "channel", "dialect", "split"),
    *("phones", "phone_times_s", "phone_confidences"),
    *PROVENANCE,
    *CREDIT_COLUMNS,
)
_NEVER = ("audio_key", "piece")  # the first is a hash of a local path
_NEUTRAL_WORDS = (
    "audio clip clips data dev file rec recording recordings speaker spk test train utt valid "
    "validation flac mp3 m4a ogg opus sph wav webm"
).split()
_HASH = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=[a-f]*\d)[0-9a-f]{8,}"
_USUAL_ROOTS = ("home", "Users", "Volumes", "content", "data", "media", "mnt", "scratch", "work")


@dataclass(frozen=True)
class Shared:
    """The rows that go, the columns that stay behind, and how many ids of each column changed."""

    rows: pd.DataFrame
    withheld: list[str]
    replaced: dict[str, int]


def share(rows: pd.DataFrame, include: Sequence[str]) -> Shared:
    """Keep the columns known to be harmless and those named. Named ids go as they are."""
    names = [name for name in rows.columns if name not in _NEVER]
    named = [find_column(names, wanted) for wanted in include]
    if None in named:
        raise DialectHubError(
            f"--include: no column '{include[named.index(None)]}' among {some(names, 40)}."
        )
    usual = [*_SHARED]
    if "phones" not in rows and "audio" not in rows:  # beside either, text is the prompt
        usual.append("text")
    if "fold" in rows and strings(rows["fold"]).dropna().str.fullmatch(r"\d{1,3}").all():
        usual.append("fold")
    kept = rows[[name for name in names if name in usual or name in named]]
    if not {"phones", "text", "audio"} & set(kept.columns):
        raise DialectHubError(
            "The data has no transcriptions. Run `dialect-hub transcribe` first, or name what "
            "to publish: --include audio, or --include text."
        )
    is_code, replaced = _code_test(rows), {}
    for name in kept.columns.intersection(list(IDS)):
        public = _pseudonyms(kept[name], _is_relative if name in named else is_code)
        if changed := kept[name][public.notna() & (public != kept[name])].nunique():
            replaced[name] = changed
        kept = kept.assign(**{name: public})
    return Shared(kept, [name for name in names if name not in kept], replaced)


def refuse_leaks(texts: "pd.Series[str]", where: str, remedy: str) -> None:
    """Stop at an absolute path of the kind that this machine has, or at an access token."""
    roots = "|".join(map(re.escape, {*_USUAL_ROOTS, *os.listdir(os.sep)}))
    path = rf"""(?:^|[\s"'=(\[,;:])(?:/(?:{roots})/[\w.-]|~/\w|[C-Z]:[\\/]+\w\w|\\\\\w\w)|file://"""
    token = "hf_[A-Za-z0-9]{30}"
    if (own := get_token()) and len(own) >= 16:
        token += f"|{re.escape(own)}"
    for pattern, what in ((token, "an access token"), (path, "a local path")):
        if texts.str.contains(pattern).any():
            raise DialectHubError(f"{where} holds {what}, so nothing was pushed. {remedy}")


def _is_relative(value: str) -> bool:
    return not re.search(r"^[~\\]|(^|/)(/|[A-Za-z]:[\\/])", value)


def _code_test(rows: pd.DataFrame) -> Callable[[str], bool]:
    """An id is a code if it has only numbers, hashes, single letters, dialects and neutral words.

    A number that is one of the data's postal codes does not count.
    """

    def values(name: str) -> set[str]:
        return set(rows[name].dropna().unique()) if name in rows else set()

    words = sorted({*_NEUTRAL_WORDS, *values("dialect")}, key=len, reverse=True)
    harmless = re.compile(
        rf"(?<![a-z])(?:{_HASH}|{'|'.join(map(re.escape, words))}|[a-z])(?![a-z])", re.I
    )
    codes = values("postal_code")

    def is_code(value: str) -> bool:
        rest = harmless.sub(" ", value)
        letters = re.search(r"[^\W\d_]", rest)
        return _is_relative(value) and not letters and codes.isdisjoint(re.findall(r"\d+", rest))

    return is_code


def _pseudonyms(ids: "pd.Series[str]", stays: Callable[[str], bool]) -> "pd.Series[str]":
    """A keyed hash: it agrees from push to push, and cannot be guessed. Piece numbers stay."""
    key: list[bytes] = []

    def public(value: str) -> str:
        stem, piece = re.fullmatch(r"(?s)(.*?)(#\d{4,})?", value).groups("")  # type: ignore[union-attr]
        if stays(stem):
            return value
        key[:] = key or [_secret_key()]
        return "0" + hashlib.blake2b(stem.encode(), key=key[0], digest_size=8).hexdigest() + piece

    return recode(ids, public)


def _secret_key() -> bytes:
    home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    (folder := home / "dialect-hub").mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        if not (path := folder / "pseudonym-key").exists():
            (draft := folder / "draft").touch(0o600)
            draft.write_text(secrets.token_hex(32))
            settle(draft, path)
    if len(key := path.read_bytes().strip()) != 64:
        raise DialectHubError(f"{path} is damaged. Restore it, or delete it to get new pseudonyms.")
    return key
