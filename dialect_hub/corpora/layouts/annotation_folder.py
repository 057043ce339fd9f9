"""Annotation files, beside their recordings or without audio. Each turn becomes a row."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import pandas as pd

from dialect_hub.audio import is_audio
from dialect_hub.corpora.columns import fold_name
from dialect_hub.corpora.layouts import dialect_folders, table_folder
from dialect_hub.corpora.layouts.files import walk
from dialect_hub.corpora.schema import ReadOptions, recode, standardize
from dialect_hub.corpora.tiers.files import READERS, format_rank, is_annotation, read_annotation
from dialect_hub.corpora.tiers.labels import BY_NAME, BY_RECORDING
from dialect_hub.corpora.tiers.participants import SpeakerTier, assign_speakers, main_tiers
from dialect_hub.corpora.tiers.turns import OVERLAP, Turn, find_turns, require_tiers
from dialect_hub.errors import DialectHubError, quoted

log = logging.getLogger(__name__)

NAME = "annotation files"
TAKES_SHEETS = True
NO_TIERS = "none"


def matches(folder: Path) -> bool:
    """A table that gives the utterances itself is read in place of the tiers."""
    if any(map(table_folder.gives_utterances, table_folder.nested_folders(folder))):
        return False
    return any(_is_annotation(folder, name) for name in walk(folder))


def read(folder: Path, options: ReadOptions) -> pd.DataFrame:
    return read_files(folder, list(walk(folder)), options)


def read_file(path: Path, options: ReadOptions) -> pd.DataFrame:
    """One annotation file, with its recording if that lies in its folder."""
    files = [path.name, *filter(is_audio, sorted(os.listdir(path.parent)))]
    return read_files(path.parent, files, options, alone=True)


def read_files(
    folder: Path, files: list[str], options: ReadOptions, alone: bool = False
) -> pd.DataFrame:
    """Read the annotation files among some files. Unless ``alone``, other recordings count too."""
    clips = list(filter(is_audio, files))
    recordings = _Recordings(folder, clips, options.audio_roots)
    tiers: dict[str, list[SpeakerTier]] = {}
    audio: dict[str, str | None] = {}
    for name in _one_for_each_recording(folder, files):
        annotation = read_annotation(folder / name)
        tiers[name] = assign_speakers(annotation.tiers)
        audio[name] = recordings.find(name, annotation.media)
    _report(tiers, audio)
    require_tiers(options.tiers, [one for found in tiers.values() for one in found], folder)
    rows = _turn_rows(tiers, audio, options)
    if not alone and (bare := sorted(set(clips) - set(audio.values()))):
        whole = pd.DataFrame({"file": bare, "audio": bare}, dtype="str")
        rows = pd.concat([rows, whole], ignore_index=True)
        # Among interviews, a recording without tiers would bring its interviewer along.
        risky = bool(options.tiers) or any(len(main_tiers(found)) > 1 for found in tiers.values())
        reason = "a recording without an annotation file"
        rows = options.drop_log.drop(rows, rows["tier"].isna() & risky, reason)
    if rows.empty:
        raise DialectHubError(
            f"No turns are left in {folder}. Choose among the tiers above with --tier, "
            f"or read the recordings whole with --tier {NO_TIERS}."
        )
    return standardize(_with_folders(rows, folder, options), str(folder), [folder], options.columns)


def _is_annotation(folder: Path, name: str) -> bool:
    return os.path.splitext(name)[1].lower() in READERS and is_annotation(folder / name)


def _stem(name: str) -> str:
    return os.path.splitext(name)[0]


def _one_for_each_recording(folder: Path, files: list[str]) -> list[str]:
    chosen: dict[str, str] = {}
    names = [name for name in files if _is_annotation(folder, name)]
    for name in sorted(names, key=lambda name: format_rank(Path(name))):
        chosen.setdefault(_stem(name), name)
    if twins := sorted(set(names) - set(chosen.values())):
        log.warning("Passing over %s, since another format has the same name.", quoted(twins, 3))
    return sorted(chosen.values())


class _Recordings:
    """Finds the recording that an annotation file is about."""

    def __init__(self, folder: Path, clips: list[str], roots: Sequence[Path]) -> None:
        moved = [str(root.absolute() / name) for root in roots for name in walk(root)]
        self._folder = folder
        self._by_name = defaultdict[str, list[str]](list)
        for clip in [*clips, *filter(is_audio, moved)]:
            self._by_name[fold_name(PurePosixPath(clip).stem)].append(clip)

    def find(self, name: str, media: Sequence[str]) -> str | None:
        """Its namesake or the file that it names: beside it, or else in just one other folder."""
        linked = [unquote(url).replace("\\", "/") for url in media]
        home = os.path.dirname(name)
        for wanted in (name, *linked):
            clips = self._by_name.get(fold_name(PurePosixPath(wanted).stem), [])
            clips = [clip for clip in clips if os.path.dirname(clip) == home] or [
                clip for clip in clips if self._may_belong(clip, name)
            ]
            if len({os.path.dirname(clip) for clip in clips}) == 1:
                return min(clips, key=lambda clip: not clip.lower().endswith(".wav"))
        paths = (os.path.abspath(self._folder / home / url) for url in linked)
        return next((path for path in paths if is_audio(path) and os.path.isfile(path)), None)

    @staticmethod
    def _may_belong(clip: str, name: str) -> bool:
        """``audio/Bern/1.wav`` may go with ``tiers/Bern/1.eaf``, but ``Basel/1.wav`` may not."""
        ours, theirs = (dialect_folders.named_folders(path) for path in (name, clip))
        shared = min(len(ours), len(theirs))
        return ours[len(ours) - shared :] == theirs[len(theirs) - shared :] or os.path.isabs(clip)


def _report(tiers: dict[str, list[SpeakerTier]], audio: dict[str, str | None]) -> None:
    counts = Counter(one.tier.name for found in tiers.values() for one in found)
    log.info("Tiers found: %s.", quoted(dict(counts.most_common()), 30) or "none")
    if silent := [name for name, clip in audio.items() if clip is None]:
        level = logging.INFO if len(silent) == len(audio) else logging.WARNING
        log.log(level, "No recording was found for %s, so only text is read.", quoted(silent, 3))


def _turn_rows(
    tiers: dict[str, list[SpeakerTier]], audio: dict[str, str | None], options: ReadOptions
) -> pd.DataFrame:
    blank = Turn("", "", 0, 0, "", False)  # stands for a file without turns, so that it is counted
    records = [
        (name, audio[name], *turn)
        for name, found in tiers.items()
        for turn in find_turns(found, options.tiers) or [blank]
    ]
    rows = pd.DataFrame(records, columns=["file", "audio", *Turn._fields]).astype({"audio": "str"})
    reason = "an annotation file with no turn on the chosen tiers"
    rows = options.drop_log.drop(rows, rows["text"] == "", reason)
    log.info("Reading the tiers %s.", quoted(rows["tier"].unique(), 30) or "(none)")
    numbers = (rows.groupby(["file", "tier"]).cumcount() + 1).astype("str").str.zfill(4)
    rows = rows.assign(
        id=recode(rows["file"], _stem) + "/" + rows["tier"] + "/" + numbers,
        participant=rows["participant"].replace("", None),
    )
    untimed = rows["start_s"].isna() & rows["audio"].notna()
    rows = options.drop_log.drop(rows, untimed, "a turn without times")
    return options.drop_log.drop(rows, rows.pop("overlaps") & (not options.keep_overlap), OVERLAP)


def _with_folders(rows: pd.DataFrame, folder: Path, options: ReadOptions) -> pd.DataFrame:
    """Folders name dialects, speakers and splits, as they do for recordings without tiers."""
    described = dialect_folders.describe(list(rows["file"].unique()), folder, options)
    rows = rows.merge(described.rename(columns={"audio": "file"}), on="file")
    files, facts = rows.pop("file"), rows.reindex(columns=["dialect", "speaker_id"]).astype("str")
    speakers = recode(facts["speaker_id"], lambda name: fold_name(name.rpartition("/")[2]))
    paths = recode(files, lambda name: os.path.abspath(folder / name))
    rows[BY_NAME] = speakers == recode(rows["participant"], fold_name)
    rows[BY_RECORDING] = facts.notna().any(axis=1)
    return rows.assign(
        recording_id=recode(files, _stem), annotation=paths.where(rows["tier"].notna())
    )
