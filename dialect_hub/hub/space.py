"""The files of a Space: the model, this package's source, and what starts them."""

import re
import shutil
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from dialect_hub.hub.uploads import Files
from dialect_hub.storage import cards
from dialect_hub.storage.files import write_file
from dialect_hub.storage.folders import OutputFolder
from dialect_hub.storage.model_folders import read_config

MARK = "model/config.json"
REPLACED = r"model/model-\w+\.skops|dialect_hub[/-].*"
_SOURCE_SUFFIXES = (
    ".css",
    ".html",
    ".js",
    ".md",
    ".py",
    ".pyi",
    ".toml",
    ".txt",
)  # as in setup.cfg


def space_files(model: Files, title: str, recognizers: Sequence[str], requirements: str) -> Files:
    """A Space holds its own copy of the model, so it needs no token."""
    header = {
        "title": title,
        "sdk": "gradio",
        "sdk_version": metadata.version("gradio"),
        "python_version": f"{sys.version_info.major}.{sys.version_info.minor}",
        "app_file": "app.py",
        "tags": ["dialect-hub"],
    }
    package = Path(__file__).parents[1]
    source = {path.relative_to(package.parent).as_posix(): path for path in package.rglob("*")}
    return {
        **{
            name: source[name]
            for name in sorted(source)
            if name.endswith(_SOURCE_SUFFIXES) and "/." not in name
        },
        **{f"model/{name}": content for name, content in model.items()},
        "requirements.txt": requirements.encode(),
        "app.py": package / "hub/space_app.py",
        "README.md": cards.render("space", header, title=title, recognizers=recognizers).encode(),
    }


def space_output(folder: Path) -> OutputFolder:
    """The folder to write a Space into."""
    return OutputFolder(
        folder,
        "space",
        lambda: bool(read_config(folder / "model")) and any(folder.glob("dialect_hub*")),
    )


def write_space(files: Files, folder: Path) -> None:
    """Write each file whole. An earlier model stays usable until config.json names the new one."""
    with space_output(folder) as output:
        for name, content in files.items():
            write_file(
                folder / name, content if isinstance(content, bytes) else content.read_bytes()
            )
        for path in list(filter(Path.is_file, folder.rglob("*"))):
            name = path.relative_to(folder).as_posix()
            if re.fullmatch(REPLACED, name) and name not in files:
                path.unlink()
        shutil.rmtree(output.work)
