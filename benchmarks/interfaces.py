"""Commands from start to finish in new processes, and the same work in a running Python.

A later command of a part may need what an earlier one wrote. ``--only`` runs those whose names
have some text, which suits a second run.
"""

import shutil
import statistics
import wave

import numpy as np
from common import arguments, embedded, measure, timed, transcribed

import dialect_hub
from dialect_hub.audio import decode

# What one writes without dialect-hub. It stops at the phones, and classifies nothing.
PLAIN_SCRIPT = """
import sys, wave, numpy, torch
from transformers import AutoModelForCTC, AutoProcessor
name = "facebook/wav2vec2-base-960h"
processor = AutoProcessor.from_pretrained(name, local_files_only=True)
model = AutoModelForCTC.from_pretrained(name, local_files_only=True)
with wave.open(sys.argv[1]) as file:
    samples = numpy.frombuffer(file.readframes(file.getnframes()), "<i2") / 32768
with torch.inference_mode():
    logits = model(**processor(samples, sampling_rate=16000, return_tensors="pt")).logits
print(processor.batch_decode(logits.argmax(-1)))
"""


def write_clip(path, files, seconds):
    samples = np.concatenate([block for file in files for block in decode(file)])
    with wave.open(str(path), "w") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes((samples[: seconds * 16_000].clip(-1, 1) * 32767).astype("<i2").tobytes())
    return path


def command(name, *arguments, repeats=1, program=("-m", "dialect_hub")):
    if args.only in name:
        seconds = statistics.median(measure(*program, *arguments)[0] for _ in range(repeats))
        print(f"{name}: {seconds:.2f} s", flush=True)


def call(name, work):
    if args.only in name:
        seconds = statistics.median(timed(work)[0] for _ in range(5))
        print(f"Python, {name}: {1000 * seconds:.0f} ms", flush=True)


def fresh(name):
    """A place for results, with none from an earlier run to reuse."""
    shutil.rmtree(path := args.work / f"interfaces-{name}", ignore_errors=True)
    return path


def clips():
    files = sorted((args.data / "accents/clips").iterdir())
    short = write_clip(args.work / "10s.wav", files[:1], 10)
    return short, write_clip(args.work / "10min.wav", files[:30], 600)


def identify_lines(name, model, repeats):
    said = "ka du ha løsst å prat omm\n" * 20
    (lines := args.work / "lines.txt").write_text(said, "utf-8")
    command(name, "identify", model, lines, repeats=repeats)
    identifier = dialect_hub.DialectIdentifier.from_pretrained(model)
    call(name, lambda: identifier.identify_transcription(said))


def encoder():
    frames, model = args.work / "frames-halves", args.work / "encoder-model"
    embedded(args, "halves", args.data / "accents/halves.csv")
    (short, long), small = clips(), fresh("frames")
    command("embed, 33 min", "embed", args.data / "vietnamese", "--out", small)
    command("train, frames of 2 h", "train", frames, "--where", "fold!=0", "--out", model)
    command("evaluate, frames of 37 min", "evaluate", model, frames, "--where", "fold=0")
    if small.exists():
        command("cross-validate, frames of 33 min", "cross-validate", small)
    command("predict, frames of 2.5 h", "predict", model, frames, "--out", args.work / "rows.csv")
    command("report, frames", "report", model, frames, "--where", "fold=0", "--out", REPORT)
    command("identify, 10 s", "identify", model, short, repeats=5)
    command("identify, 10 min in segments", "identify", model, long, "--segments", "--explain")
    identifier = dialect_hub.DialectIdentifier.from_pretrained(model)
    samples = np.concatenate(list(decode(str(short))))
    call("identify, 10 s", lambda: identifier.identify(short, explain=True, segments=True))
    call("an array of 10 s", lambda: identifier(samples, sampling_rate=16_000))
    call("map, 16 clips of 10 s", lambda: identifier({"audio": [str(short)] * 16}))


def phones():
    transcribed(args)
    data, model, (short, long) = args.work / "accents", args.work / "accents-model", clips()
    command(
        "train, phones", "train", data, "--system", "fusion", "--where", "fold!=0", "--out", model
    )
    command("evaluate, phones", "evaluate", model, data, "--where", "fold=0")
    command("plain transformers script, 10 s", short, repeats=3, program=("-c", PLAIN_SCRIPT))
    command("identify by phones, 10 s", "identify", model, short, repeats=5)
    command("identify by phones, 10 min", "identify", model, long, "--explain")
    command("export, 2.5 h of phones", "export", data, "--out", fresh("grids"))
    with_model = "--model", model, "--format", "eaf"
    command("export, 2.5 h with a model", "export", data, "--out", fresh("eaf"), *with_model)
    identifier = dialect_hub.DialectIdentifier.from_pretrained(model)
    call("identify by phones, 10 s", lambda: identifier.identify(short))


def text():
    data, model = args.data / "norwegian", args.work / "norwegian-model"
    command("--help", "--help", repeats=5)
    command("train, norwegian", "train", data, "--out", model)
    command("evaluate, norwegian", "evaluate", model, data)
    identify_lines("identify, 20 lines", model, repeats=5)
    for kind in ("csv", "xlsx"):
        out = args.work / f"utterances.{kind}"
        command(f"predict, norwegian to {kind}", "predict", model, data, "--out", out)
    command("report, norwegian", "report", model, data, "--out", REPORT)
    command("cross-validate ngram, norwegian", "cross-validate", data, "--system", "ngram")


def places():
    data, model = args.data / "norwegian", args.work / "location-model"
    command("train a location, norwegian", "train", data, "--target", "location", "--out", model)
    command("evaluate a location, norwegian", "evaluate", model, data)
    identify_lines("identify a location, 20 lines", model, repeats=3)
    command(
        "predict locations, norwegian", "predict", model, data, "--out", args.work / "places.csv"
    )
    for name in ("archimob", "norwegian"):
        command(f"distances, {name}", "distances", args.data / name, "--out", fresh("maps"))


def tiers():
    """The large input is one real TextGrid, copied for a thousand speakers."""
    grid, many = args.data / "tiers/praat/KY25A_1.TextGrid", fresh("tiers")
    for number in range(1000):
        (folder := many / "AB"[number % 2] / f"speaker{number}").mkdir(parents=True)
        shutil.copyfile(grid, folder / f"{number}.TextGrid")
    command("prepare, 1,000 TextGrids", "prepare", many, "--out", fresh("turns"))
    command(
        "prepare, archimob",
        "prepare",
        args.data / "archimob",
        "--out",
        fresh("turns"),
        "--split",
        "none",
    )
    call("reading one TextGrid", lambda: dialect_hub.Corpus.read(grid))


if __name__ == "__main__":
    args = arguments(__doc__, parts="encoder,phones,text,places,tiers", only="")
    REPORT = args.work / "report.html"
    for part in args.parts.split(","):
        globals()[part]()
