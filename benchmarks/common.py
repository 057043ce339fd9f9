"""What the benchmarks share."""

import argparse
import contextlib
import fnmatch
import json
import os
import subprocess
import sys
import threading
import time
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import psutil

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def arguments(description, **extra):
    """The data folder, a folder for results that other benchmarks reuse, and any more options."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds accents/, norwegian/, ...")
    parser.add_argument("--work", type=Path, default=Path.home() / ".cache/dialect-hub-benchmarks")
    for name, default in extra.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    parsed = parser.parse_args()
    parsed.work.mkdir(parents=True, exist_ok=True)
    return parsed


def measure(*command):
    """Run Python with these arguments. Returns seconds, and peak memory in GB with its workers'."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *map(str, command)], stdout=subprocess.DEVNULL)
    ended = threading.Event()

    def watch():
        nonlocal peak
        while not ended.wait(0.5):
            with contextlib.suppress(psutil.Error):
                if workers := process.children(recursive=True):
                    peak = max(peak, sum(one.memory_full_info().pss for one in [process, *workers]))

    threading.Thread(target=watch, daemon=True).start()
    _, status, usage = os.wait4(process.pid, 0)
    ended.set()
    if status:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - start, max(usage.ru_maxrss / 1e6, peak / 1e9)


def timed(work):
    """Returns seconds and the result."""
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def changed_tokens(reference, other):
    """The edit distance between transcriptions, as a share of the reference's tokens."""
    edits = total = 0
    for first, second in zip(reference, other, strict=True):
        first, second = first.split(), np.array(second.split(), str)
        row = steps = np.arange(len(second) + 1)
        for index, token in enumerate(first, 1):
            row = np.r_[index, np.minimum(row[1:] + 1, row[:-1] + (second != token))]
            row = np.minimum.accumulate(row - steps) + steps
        edits, total = edits + row[-1], total + len(first)
    return edits / total


def random_checkpoint(folder, shape):
    """Save a checkpoint of the ``base`` or the ``large`` (XLSR) shape, with random weights."""
    import torch
    import transformers

    if (folder / "model.safetensors").exists():
        return folder
    large = {
        "hidden_size": 1024,
        "num_hidden_layers": 24,
        "num_attention_heads": 16,
        "intermediate_size": 4096,
        "feat_extract_norm": "layer",
        "do_stable_layer_norm": True,
        "conv_bias": True,
    }
    folder.mkdir(parents=True, exist_ok=True)
    tokens = ["<pad>", "<s>", "</s>", "<unk>", "|", *(chr(0x250 + n) for n in range(59))]
    (folder / "vocab.json").write_text(json.dumps({token: n for n, token in enumerate(tokens)}))
    transformers.Wav2Vec2CTCTokenizer(str(folder / "vocab.json")).save_pretrained(folder)
    extractor = transformers.Wav2Vec2FeatureExtractor(return_attention_mask=shape == "large")
    extractor.save_pretrained(folder)
    torch.manual_seed(0)
    config = transformers.Wav2Vec2Config(vocab_size=64, **large if shape == "large" else {})
    transformers.Wav2Vec2ForCTC(config).save_pretrained(folder)
    return folder


def transcribed(args, corpus="accents", recognizer="english"):
    """A set's rows, transcribed into the work folder unless they are there already."""
    import dialect_hub
    from dialect_hub.corpora.corpus import Corpus

    folder = args.work / (corpus if recognizer == "english" else f"{corpus}-{recognizer}")
    dialect_hub.transcribe(args.data / corpus, folder, recognizer, device="cpu")
    return Corpus.read(folder).rows


def embedded(args, name, data=None, **options):
    """A set's rows, embedded into the work folder's ``frames-NAME`` unless they are there."""
    import dialect_hub

    folder, data = args.work / f"frames-{name}", args.data / name if data is None else data
    dialect_hub.embed(data, folder, device="cpu", load=False, **options)
    return dialect_hub.Corpus.read(folder).rows


def with_cepstra(rows):
    """Transcribed rows, each with its cepstra."""
    from dialect_hub.corpora.corpus import Corpus
    from dialect_hub.features.frontend import Frontend

    return Frontend(["phones", "cepstra"], {}).add_to(Corpus(rows))[0].rows


def archimob(args):
    """The informants' utterances in ArchiMob's six dialect areas with three or more speakers."""
    tei, rows = "{http://www.tei-c.org/ns/1.0}", []
    areas = pd.read_csv(args.data / "archimob/areas.csv", dtype=str).set_index("ID")["DIALAREA"]
    with zipfile.ZipFile(args.data / "archimob/archimob.zip") as archive:
        for name in sorted(fnmatch.filter(archive.namelist(), "docs/*.xml")):
            speaker = Path(name).stem.partition("_")[0]
            for turn in ElementTree.fromstring(archive.read(name)).iter(f"{tei}u"):
                text = " ".join(word.text or "" for word in turn.iter(f"{tei}w"))
                if text.strip() and turn.get("who").startswith("person_db"):
                    rows.append((speaker, areas[speaker], text))
    table = pd.DataFrame(rows, columns=["speaker_id", "dialect", "text"])
    return table[table.groupby("dialect")["speaker_id"].transform("nunique") >= 3]
