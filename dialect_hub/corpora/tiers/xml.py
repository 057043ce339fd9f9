"""Parsing XML from other people's files."""

from pathlib import Path
from xml.etree import ElementTree

from dialect_hub.errors import DialectHubError
from dialect_hub.storage.files import decode_text

MAX_ANNOTATION_BYTES = 256 << 20


def read_text(path: Path) -> str:
    """An annotation file's text."""
    if path.stat().st_size > MAX_ANNOTATION_BYTES:
        raise DialectHubError(f"{path} is larger than 256 MiB. Split it.")
    return decode_text(path.read_bytes(), path)


def read_xml(path: Path) -> ElementTree.Element:
    """A file's root element. Entities are refused: they can name other files, or fill memory."""
    text = read_text(path)
    if "<!ENTITY" in text:
        raise DialectHubError(f"{path} declares XML entities. Replace them with their text.")
    try:
        return ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise DialectHubError(f"{path} is not well-formed XML ({error}). Save it again.") from error
