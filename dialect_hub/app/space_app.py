"""The app.py of a Space: the demo of the model in model/, run from the wheel beside this file.

A Space installs requirements.txt before it has its other files, so the wheel is unpacked here.
"""

import os
import sys
import tempfile
import zipfile
from pathlib import Path

if __name__ == "__main__":
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    here = Path(__file__).resolve().parent
    with tempfile.TemporaryDirectory() as unpacked:
        (wheel,) = here.glob("dialect_hub-*.whl")
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(unpacked)
        sys.path.insert(0, unpacked)
        from dialect_hub import serve

        serve(here / "model", host=os.environ.get("GRADIO_SERVER_NAME", "127.0.0.1"))
