"""The files of a Space: the model, this package's source, and what starts them."""

import re
import shutil
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from dialect_hub.audio import speech
from dialect_hub.errors import DialectHubError
from dialect_hub.hub.uploads import Files
from dialect_hub.recognizers.checkpoint import Checkpoint
from dialect_hub.recognizers.recognizer import PACKAGED
from dialect_hub.storage import cards
from dialect_hub.storage.files import write_file
from dialect_hub.storage.folders import OutputFolder
from dialect_hub.storage.model_folders import read_config

MARK = "model/config.json"
REPLACED = r"model/model-\w+\.skops|dialect_hub[/-].*"
_SOURCE_SUFFIXES = (".css", ".html", ".md", ".py", ".pyi", ".toml", ".txt")  # as in setup.cfg


def space_files(model: Files, title: str, recognizers: Sequence[str], takes_audio: bool) -> Files:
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
        "requirements.txt": _requirements(recognizers, takes_audio).encode(),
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


def _requirements(recognizers: Sequence[str], takes_audio: bool) -> str:
    """The versions installed here. A model that takes no audio is spared torch."""
    try:
        required = metadata.requires("dialect-hub") or ()
    except metadata.PackageNotFoundError:
        raise DialectHubError("A Space needs dialect-hub installed: pip install .") from None
    names = [re.split(r"[^\w.-]", line)[0] for line in required if ";" not in line]
    needed = {name for one in recognizers for name in PACKAGED.get(one, Checkpoint).requirements}
    needed |= set(speech.REQUIREMENTS if takes_audio else ())
    names = sorted(set(names) - {*Checkpoint.requirements, *speech.REQUIREMENTS} | needed)
    return "".join(f"{name}{_pin(name)}\n" for name in names)


def _pin(name: str) -> str:
    try:
        return f"=={metadata.version(name).partition('+')[0]}"
    except metadata.PackageNotFoundError:
        return ""
