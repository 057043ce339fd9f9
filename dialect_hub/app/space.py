"""The files of a Space: the model, the package's wheel, and what starts them."""

import re
import shutil
import sys
from importlib import metadata, resources
from pathlib import Path

from dialect_hub.app.wheel import WHEEL_NAME, build_wheel, installed
from dialect_hub.files import write_file
from dialect_hub.hub.shared_models import SharedModel
from dialect_hub.hub.uploads import Files
from dialect_hub.recognizers.checkpoint import SPHINX
from dialect_hub.storage import cards
from dialect_hub.storage.folders import OutputFolder
from dialect_hub.storage.model_folders import read_config

MARK = "model/config.json"
REPLACED = r"model/model-\w+\.skops|dialect_hub-.*\.whl"
_FOR_NETWORKS = ("accelerate", "onnx", "onnxruntime", "torch", "transformers")


def space_files(model: SharedModel) -> Files:
    """A Space holds its own copy of the model, so it needs no token."""
    recognizers = model.recognizers
    header = {
        "title": model.title,
        "sdk": "gradio",
        "sdk_version": metadata.version("gradio"),
        "python_version": f"{sys.version_info.major}.{sys.version_info.minor}",
        "app_file": "app.py",
        "tags": ["dialect-hub"],
    }
    return {
        WHEEL_NAME: build_wheel(),
        **{f"model/{name}": content for name, content in model.files("./model").items()},
        "requirements.txt": _requirements(recognizers).encode(),
        "app.py": (resources.files("dialect_hub.app") / "space_app.py").read_bytes(),
        "README.md": cards.render(
            "space", header, title=model.title, recognizers=recognizers
        ).encode(),
    }


def space_output(folder: Path) -> OutputFolder:
    """The folder to write a Space into."""
    return OutputFolder(
        folder,
        "space",
        lambda: bool(read_config(folder / "model")) and any(folder.glob("dialect_hub-*.whl")),
    )


def write_space(files: Files, folder: Path) -> None:
    """Write each file whole. An earlier model stays usable until config.json names the new one."""
    with space_output(folder) as output:
        for name, content in files.items():
            write_file(
                folder / name, content if isinstance(content, bytes) else content.read_bytes()
            )
        for path in [*folder.glob("*"), *folder.glob("model/*")]:
            name = path.relative_to(folder).as_posix()
            if re.fullmatch(REPLACED, name) and name not in files:
                path.unlink()
        shutil.rmtree(output.work)


def _requirements(recognizers: list[str]) -> str:
    """The versions installed here. A model without a neural recognizer is spared torch."""
    names = [
        re.split(r"[^\w.-]", line)[0] for line in installed().requires or () if ";" not in line
    ]
    if set(recognizers) <= {SPHINX}:
        names = [name for name in names if name not in _FOR_NETWORKS]
    names += [SPHINX] * (SPHINX in recognizers)
    return "".join(f"{name}{_pin(name)}\n" for name in names)


def _pin(name: str) -> str:
    try:
        return f"=={metadata.version(name).partition('+')[0]}"
    except metadata.PackageNotFoundError:
        return ""
