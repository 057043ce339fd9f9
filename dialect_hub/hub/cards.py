"""Dataset and model cards: a YAML header, and a body from a template."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import yaml

# An underscore between letters is not emphasis. A colon, an at sign or "www." could make a link.
_MARKUP = r"[\\`*\[\]<>&|#~$!@:]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\."


def render(template: str, header: Mapping[str, Any], **values: Any) -> str:
    """Fill a template. Every value is escaped, so users' names and labels stay text."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("dialect_hub.hub"),
        finalize=_escape,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    front = yaml.safe_dump(dict(header), sort_keys=False, allow_unicode=True)
    return f"---\n{front}---\n\n" + environment.get_template(f"{template}.md").render(values)


def read_header(path: Path) -> dict[str, Any]:
    """A card's YAML header; empty if the file is missing or is no card."""
    try:
        found = re.match(r"---\n(.*?)\n---\n", path.read_text("utf-8-sig"), re.DOTALL)
        header = found and yaml.safe_load(found[1])
    except (OSError, ValueError, yaml.YAMLError):
        return {}
    return header if isinstance(header, dict) else {}


def _escape(value: object) -> str:
    text = f"{value:,}" if type(value) is int else " ".join(str(value).split())
    return re.sub(_MARKUP, lambda found: f"&#{ord(found[0])};", text)
