"""This installation of the package as a wheel, made without its source tree or a build tool."""

import base64
import hashlib
import io
import zipfile
from importlib import metadata
from pathlib import Path

import dialect_hub
from dialect_hub.errors import DialectHubError

WHEEL_NAME = f"dialect_hub-{dialect_hub.__version__}-py3-none-any.whl"
_SUFFIXES = (".css", ".html", ".md", ".py", ".toml", ".txt", ".typed")  # as in setup.cfg
_TAGS = "Wheel-Version: 1.0\nGenerator: dialect-hub\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def installed() -> metadata.Distribution:
    """The package's own metadata."""
    try:
        return metadata.distribution("dialect-hub")
    except metadata.PackageNotFoundError:
        raise DialectHubError("A Space needs dialect-hub installed: pip install .") from None


def build_wheel() -> bytes:
    """The same files give the same bytes, so an unchanged wheel is not uploaded again."""
    package, info = (
        Path(dialect_hub.__file__).parent,
        f"dialect_hub-{dialect_hub.__version__}.dist-info",
    )
    files = {
        path.relative_to(package.parent).as_posix(): path.read_bytes()
        for path in sorted(package.rglob("*"))
        if path.suffix in _SUFFIXES and "/." not in f"/{path.relative_to(package).as_posix()}"
    }
    own = installed()
    for name, text in {
        "METADATA": own.read_text("METADATA") or own.read_text("PKG-INFO"),
        "WHEEL": _TAGS,
        "entry_points.txt": own.read_text("entry_points.txt"),
        "licenses/LICENSE": own.read_text("licenses/LICENSE") or own.read_text("../LICENSE"),
    }.items():
        if text:
            files[f"{info}/{name}"] = text.encode()
    record = [f"{name},sha256={_digest(data)},{len(data)}" for name, data in files.items()]
    files[f"{info}/RECORD"] = "\n".join([*record, f"{info}/RECORD,,", ""]).encode()
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as wheel:
        for name, data in files.items():
            wheel.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
