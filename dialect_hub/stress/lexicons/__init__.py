"""Lexicons of accented words, from any layout into one checked table."""

import logging
import os
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from dialect_hub.errors import DialectHubError
from dialect_hub.stress.language import Language, detect_language, load_language
from dialect_hub.stress.lexicons.cleaning import clean
from dialect_hub.stress.lexicons.families import assign_families
from dialect_hub.stress.lexicons.notation import STRESS_SIGNS, normalize_notation
from dialect_hub.stress.lexicons.sloleks import read_sloleks
from dialect_hub.stress.lexicons.tables import named_columns, read_lexicon_table
from dialect_hub.stress.tags import Tags, encode_tags
from dialect_hub.stress.words import Ints, Mask, Words

if TYPE_CHECKING:
    from datasets import Dataset

log = logging.getLogger(__name__)

Source: TypeAlias = "str | os.PathLike[str] | Dataset | pd.DataFrame | Lexicon"


@dataclass(frozen=True)
class Lexicon:
    """Rows of ``lemma``, ``form``, ``accented``, ``tags``, ``pattern`` and ``family``."""

    rows: pd.DataFrame
    language: Language
    name: str
    left_out: dict[str, int]

    def __getitem__(self, chosen: Ints | Mask) -> "Lexicon":
        return replace(self, rows=self.rows.iloc[chosen])

    @cached_property
    def words(self) -> Words:
        """The rows' plain forms."""
        return Words(self.rows["form"].tolist(), self.language)

    @cached_property
    def tags(self) -> Tags:
        """The rows' tags."""
        return encode_tags(self.rows["tags"].tolist())

    @property
    def patterns(self) -> Ints:
        """The rows' stress patterns."""
        return self.rows["pattern"].to_numpy()

    @property
    def families(self) -> Ints:
        """The number of each row's lemma family."""
        return self.rows["family"].to_numpy()


def load_lexicon(
    source: Source, language: str | Path | None = None, unchecked: bool = False
) -> "Dataset":
    """Read a lexicon as a Dataset of ``lemma``, ``form``, ``accented``, ``tags`` and ``family``.

    Words come in lower case and composed. ``language`` is a built-in name or a .toml file; by
    default the alphabet decides. ``unchecked`` keeps Sloleks's automatically accented entries.
    """
    from datasets import Dataset

    rows = read_lexicon(source, language, unchecked).rows
    return Dataset.from_pandas(rows.drop(columns="pattern"), preserve_index=False)


def read_lexicon(
    source: Source, language: str | Path | None = None, unchecked: bool = False
) -> Lexicon:
    """Read and check a lexicon. Every row that is left out is counted and reported."""
    if isinstance(source, Lexicon):
        return source
    chosen = load_language(language) if language else None
    table, left_out = _read(source, unchecked)
    is_file = isinstance(source, str | os.PathLike)
    where = source if is_file else "the lexicon"
    for reason, count in left_out.items():
        log.warning("Left out, %s: %s.", reason, f"{count:,}")
    table = table.reindex(columns=["lemma", "form", "accented", "tags"]).astype("str").fillna("")
    sample = "".join(table["accented"].iloc[:: len(table) // 5000 + 1])
    chosen = chosen or detect_language(re.sub(f"[{STRESS_SIGNS}]", "", sample), where)
    table = normalize_notation(table, chosen, where)
    spellings = "\n".join(table["accented"].tolist())
    chosen = chosen.with_marked_vowels(unicodedata.normalize("NFD", spellings.lower()))
    rows, faulty = clean(table, chosen, where)
    left_out += faulty
    if not rows["pattern"][~rows["form"].isin(chosen.clitic_kinds)].any():
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in left_out.most_common(3))
        raise DialectHubError(
            f"{where} has no usable word with a stress mark ({reasons or 'no row has one'}). Give "
            "a UniMorph or MULTEXT-East table, Sloleks XML, or one accented word on each line."
        )
    rows["family"] = assign_families(rows, chosen)
    name = Path(str(source)).expanduser().absolute().name if is_file else "lexicon"
    return Lexicon(rows, chosen, name, dict(left_out))


def _read(source: Any, unchecked: bool) -> tuple[pd.DataFrame, Counter[str]]:
    if isinstance(source, str | os.PathLike):
        if not (path := Path(source).expanduser()).exists():
            raise DialectHubError(f"There is no lexicon {source}.")
        if path.is_dir() or path.suffix.lower() in (".xml", ".zip"):
            return read_sloleks(path, unchecked)
        return read_lexicon_table(path)
    if not isinstance(source, pd.DataFrame):
        if not hasattr(source, "to_pandas"):
            raise DialectHubError(
                f"A lexicon is a path, a Dataset or a DataFrame, not a {type(source).__name__}."
            )
        source = source.to_pandas()
    return named_columns(source.set_axis(range(1, len(source) + 1)), "The lexicon"), Counter()
