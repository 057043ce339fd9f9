"""Keeping a recording's dialect and speaker id to the person whom they describe.

A folder's name, or a sheet's row for a recording, tells about one informant. Until that is
settled, the rows that were read from tiers carry the working columns below.
"""

import logging

import pandas as pd

from dialect_hub.corpora.columns import fold_name
from dialect_hub.corpora.schema import ReadOptions, recode
from dialect_hub.corpora.tiers.participants import is_interviewer, is_role
from dialect_hub.errors import DialectHubError, quoted

log = logging.getLogger(__name__)

BY_RECORDING = "described_by_recording"
"""Whether a row took something from its recording's folder or from its recording's sheet row."""

BY_NAME = "described_by_name"
"""Whether a sheet or a folder names the row's own participant or tier."""

_OWN_COLUMNS = (
    *("id", "recording_id", "audio", "annotation", "tier", "participant", "text", "phones"),
    *("start_s", "duration_s", "split", "source_credit", "source_license", BY_RECORDING, BY_NAME),
)


def settle_speakers(rows: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    """Leave out the interviewers and bystanders, and give everyone else a speaker id."""
    participants = rows["participant"].fillna("")
    interviewer = participants.map({name: is_interviewer(name) for name in set(participants)})
    named = rows[BY_NAME] & ~interviewer
    bystander = named.groupby(rows["recording_id"]).transform("any") & ~named & ~interviewer
    if options.tiers:  # they were asked for, but what describes the informant is not theirs
        others = (interviewer | bystander) & rows[BY_RECORDING]
        rows.loc[others, rows.columns.difference(list(_OWN_COLUMNS))] = None
        chosen = recode(rows["tier"], fold_name).isin([fold_name(name) for name in options.tiers])
        rows[BY_RECORDING] &= ~others & ~chosen
    else:
        reason = "spoken by the interviewer (--tier chooses other tiers)"
        rows = options.drop_log.drop(rows, interviewer, reason)
        reason = "spoken by someone whom no sheet or folder names"
        rows = options.drop_log.drop(rows, bystander[~interviewer], reason)
    if rows.empty:
        raise DialectHubError("No turns are left. Choose the informants' tiers with --tier.")
    rows = rows.assign(**{BY_RECORDING: rows[BY_RECORDING] & ~rows[BY_NAME]})
    return rows.assign(speaker_id=_speaker_ids(rows)).drop(columns=BY_NAME)


def refuse_shared_labels(rows: pd.DataFrame) -> pd.DataFrame:
    """Once rows are selected, a recording's description must be left with one speaker."""
    if BY_RECORDING not in rows:
        return rows
    voices = rows[rows[BY_RECORDING].eq(True)].drop_duplicates(["recording_id", "participant"])
    if len(shared := voices[voices["recording_id"].duplicated(keep=False)]):
        tiers = shared["tier"][shared["recording_id"] == shared["recording_id"].iloc[0]]
        raise DialectHubError(
            f"In {shared['annotation'].iloc[0]}, the speakers on the tiers {quoted(tiers)} would "
            "all get the recording's dialect or speaker id, though one may be the interviewer. "
            "Name each informant's tier with --tier, or list the informants by name in a sheet."
        )
    return rows.drop(columns=BY_RECORDING)


def _speaker_ids(rows: pd.DataFrame) -> "pd.Series[str]":
    """A name is one person in all files, unless it is a role, which each file fills anew."""
    names = rows["participant"]
    voices = rows.drop_duplicates(["recording_id", "participant"]).dropna(subset="participant")
    roles = [
        name
        for name, own in voices.groupby("participant")
        if is_role(str(name)) or _is_several_people(str(name), own, rows["recording_id"].nunique())
    ]
    local = (rows["recording_id"] + "/" + names).fillna(rows["recording_id"])
    ids = names.where(names.notna() & ~names.isin(roles), local).where(rows["tier"].notna())
    ids = rows["speaker_id"].astype("str").fillna(ids) if "speaker_id" in rows else ids
    if (guessed := (ids == local) & rows["tier"].notna()).any():
        log.info(
            "The tiers %s name no one person, so each recording counts as a new speaker. If "
            "someone is in several recordings, say so in a sheet.",
            quoted(rows["tier"][guessed].unique(), 3),
        )
    return ids


def _is_several_people(name: str, voices: pd.DataFrame, recordings: int) -> bool:
    if (voices.filter(["dialect", "place"]).nunique() > 1).any():
        return True
    in_file_names = voices["recording_id"].str.contains(name, case=False, regex=False).all()
    from_tier_names = voices["tier"].str.contains(name, regex=False).all()
    return len(voices) == recordings > 1 and bool(from_tier_names and not in_file_names)
