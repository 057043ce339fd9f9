"""What is particular to a language: its vowels, marks, clitics, affixes and sounds."""

import dataclasses
import logging
import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from dialect_hub.errors import DialectHubError, quoted

log = logging.getLogger(__name__)

MAX_MARKS = 7
BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parent.glob("languages/*.toml"))}
_MIN_COVERAGE = 0.9
_LISTS = {"affixes": ("prefixes", "suffixes", "endings"), "clitics": ("proclitic", "enclitic")}


@dataclass(frozen=True)
class Language:
    """The content of a language file. docs/stress.md explains each key."""

    __pydantic_config__ = {"extra": "forbid"}

    name: str
    vowels: str
    marks: list[str]
    code: str = ""
    example: str = ""
    syllabic: str = ""
    vowels_if_marked: str = ""
    always_stressed: str = ""
    joiners: str = ""
    abbreviations: str = ""
    other_marks: list[str] = field(default_factory=list)
    family_rules: list[tuple[str, str]] = field(default_factory=list)
    affixes: dict[str, str] = field(default_factory=dict)
    clitics: dict[str, str] = field(default_factory=dict)
    sounds: dict[str, dict[str, str]] = field(default_factory=dict)

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> "Language":
        """Check the values of a language file or of a stored model. Raises ValueError."""
        try:
            language = TypeAdapter(cls).validate_python(values)
        except ValidationError as error:
            first = error.errors()[0]
            raise ValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
        marks = language.marks + language.other_marks
        if not 1 <= len(language.marks) <= MAX_MARKS or not all(
            len(mark) == 1 and unicodedata.combining(mark) for mark in marks
        ):
            raise ValueError(f'marks: give 1 to {MAX_MARKS} combining marks, such as "\\u0301"')
        if not language.vowels.isalpha() or len(language.nuclei) > 200:
            raise ValueError("vowels: give the letters in one string, without spaces")
        for table, keys in _LISTS.items():
            if unknown := set(getattr(language, table)) - set(keys):
                raise ValueError(f"{table}: {quoted(unknown)} is not among {quoted(keys)}")
        if any(len(affix) > 20 for kind in language.affixes for affix in language.affix_list(kind)):
            raise ValueError("affixes: one has more than 20 letters")
        return language

    @property
    def nuclei(self) -> str:
        """The letters that can carry stress."""
        return self.vowels + self.syllabic

    @cached_property
    def clitic_kinds(self) -> dict[str, str]:
        """Each clitic, and whether it is a proclitic or an enclitic."""
        return {word: kind for kind, words in self.clitics.items() for word in words.split()}

    @property
    def printed_as(self) -> dict[str, str]:
        """The always stressed letters that print may write as another vowel: ё as е."""
        bases = {letter: unicodedata.normalize("NFD", letter)[0] for letter in self.always_stressed}
        return {letter: base for letter, base in bases.items() if letter != base in self.vowels}

    def is_non_letter(self, character: str) -> bool:
        """Whether this is a digit, punctuation or anything else that is no part of a word."""
        is_letter = character.isalpha() or unicodedata.combining(character)
        return not is_letter and character not in self.joiners

    def affix_list(self, kind: str) -> list[str]:
        """The prefixes, the suffixes or the endings."""
        return self.affixes.get(kind, "").split()

    def with_marked_vowels(self, text: str) -> "Language":
        """The language as a lexicon writes it: its optional vowels count if they are stressed."""
        found = [v for v in self.vowels_if_marked if any(v + mark in text for mark in self.marks)]
        return dataclasses.replace(self, vowels=self.vowels + "".join(found), vowels_if_marked="")


def load_language(name: str | Path) -> Language:
    """A built-in language by its name, or a language file."""
    path = BUILT_IN.get(str(name).lower(), Path(name))
    if not path.is_file():
        raise DialectHubError(
            f"There is no language '{name}'. Give one of {quoted(BUILT_IN)}, or a .toml file."
        )
    try:
        text = unicodedata.normalize("NFC", path.read_text("utf-8-sig"))
        language = Language.from_values(tomllib.loads(text))
        for pattern, replacement in language.family_rules:
            re.sub(pattern, replacement, "")
    except (ValueError, re.error) as error:
        raise DialectHubError(f"{path} is not a valid language file ({error}).") from None
    return language


def detect_language(text: str, source: object) -> Language:
    """The built-in language whose alphabet the text is written in."""
    letters = Counter(filter(str.isalpha, unicodedata.normalize("NFD", text.lower())))
    for language in map(load_language, BUILT_IN):
        alphabet = {*language.vowels, *"".join(language.sounds["manner"].values())}
        if sum(letters[letter] for letter in alphabet) >= _MIN_COVERAGE * letters.total():
            log.info(
                "Reading %s as %s. The language option chooses another.", source, language.name
            )
            return language
    raise DialectHubError(
        f"{source} is in neither the Slovene nor the Cyrillic alphabet. "
        "Describe its language in a .toml file, and give that file as the language."
    )
