"""Opening graphs in ONNX Runtime, with its telemetry off."""

import os
from pathlib import Path
from typing import Any

# ONNX Runtime reports to its maker unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def open_session(path: Path, threads: int) -> Any:
    """A session on the CPU. Several threads may run it at once."""
    import onnxruntime  # commands that read no audio never need it

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # it keeps a plan for every length of input
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
