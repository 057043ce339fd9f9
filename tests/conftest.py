"""Tests run offline, with no telemetry, and leave the user's caches alone."""

import atexit
import os
import shutil
import tempfile

import pytest

_scratch = tempfile.mkdtemp(prefix="dialect-hub-tests-")
atexit.register(shutil.rmtree, _scratch, ignore_errors=True)
os.environ.update(
    DIALECT_HUB_CACHE=f"{_scratch}/cache",
    DISABLE_SAFETENSORS_CONVERSION="1",
    HF_EVALUATE_OFFLINE="1",
    HF_HOME=f"{_scratch}/hf",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_HUB_OFFLINE="1",
    HF_UPDATE_DOWNLOAD_COUNTS="0",
    ORT_DISABLE_TELEMETRY="1",
)

from builders import audio_corpus, tiny_checkpoint  # noqa: E402
from hypothesis import settings  # noqa: E402

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    return tiny_checkpoint(tmp_path_factory.mktemp("checkpoint"), "multipa")


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return audio_corpus(tmp_path_factory.mktemp("corpus") / "Zürcher Aufnahmen")


@pytest.fixture(scope="session")
def transcriptions(tmp_path_factory, corpus, checkpoint):
    import dialect_hub

    folder = tmp_path_factory.mktemp("transcriptions")
    dialect_hub.transcribe(corpus, folder, checkpoint, device="cpu")
    return folder
