"""The app.py of a Space: the demo of the model in model/, run from the package beside this file."""

import os
from pathlib import Path

import dialect_hub

if __name__ == "__main__":
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    host = os.environ.get("GRADIO_SERVER_NAME", "127.0.0.1")
    dialect_hub.serve(Path(__file__).resolve().parent / "model", host=host)
