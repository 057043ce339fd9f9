"""CallFriend: calls in SPHERE or WAV files, a corpus for each dialect, a speaker a channel."""

import re
from pathlib import Path

import pandas as pd

from dialect_hub.corpora.schema import ReadOptions, standardize
from dialect_hub.errors import DialectHubError

NAME = "CallFriend"
CREDIT = "CallFriend (Linguistic Data Consortium)"
LICENSE = "LDC user agreement"
_SPLITS = ("train", "devtest", "evltest")


def matches(folder: Path) -> bool:
    return bool(_calls(folder))


def read(folder: Path, options: ReadOptions) -> pd.DataFrame:
    """The folder is one corpus, or holds several. A corpus's folder name is its dialect."""
    rows = []
    for path in _calls(folder):
        above = (parent.name for parent in path.absolute().parents[2:])
        dialect = next(
            name for name in above if not re.fullmatch(r"(?i)(dis[ck]|cd|d)[ _-]?\d+|\.\.", name)
        )
        with path.open("rb") as file:
            header = file.read(1024)
        rows += [
            {
                "audio": path.relative_to(folder).as_posix(),
                "channel": channel,
                "speaker_id": f"{dialect}/{path.stem}:{channel}",
                "dialect": dialect,
                "split": path.parent.name,
                "shortened": b"shorten" in header,
            }
            for channel in range(_channel_count(header))
        ]
    table = pd.DataFrame(rows)
    reason = "compressed with shorten (convert such files with sph2pipe -f sph)"
    table = options.drop_log.drop(table, table.pop("shortened"), reason)
    if table.empty:
        raise DialectHubError(f"Every call in {folder} is {reason}.")
    return standardize(table, str(folder), [folder], options.columns)


def _channel_count(header: bytes) -> int:
    if wav := re.search(rb"(?s)^RIFF.*?fmt .{6}(.)", header):
        return ord(wav[1])
    sphere = re.search(rb"channel_count -i (\d)", header)
    return int(sphere[1]) if sphere else 2


def _calls(folder: Path) -> list[Path]:
    """A call that is there in both formats is read as WAV."""
    calls = {}
    for depth in range(3):
        for data in folder.glob("*/" * depth + "[dD][aA][tT][aA]/"):
            splits = {path.name.lower() for path in data.iterdir()}
            # Any corpus may have WAV files in data/train, so these need CallFriend's other splits.
            suffixes = (".sph", ".wav") if splits & {"devtest", "evltest"} else (".sph",)
            for path in sorted(data.glob("*/[!.]*"), key=lambda path: path.suffix.lower()):
                if path.suffix.lower() in suffixes and path.parent.name.lower() in _SPLITS:
                    calls[path.with_suffix("")] = path
    return sorted(calls.values())
