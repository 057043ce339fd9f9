"""Commands from start to finish in new processes, and the same work in a running Python."""

import statistics
import wave

import numpy as np
from common import arguments, measure, timed, transcribed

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


def main():
    args = arguments(__doc__)
    files = transcribed(args).query("fold == '0'")["audio"].unique()
    short = write_clip(args.work / "10s.wav", files[:1], 10)
    long = write_clip(args.work / "10min.wav", files[:30], 600)
    model, text_model = args.work / "accents-model", args.work / "norwegian-model"
    phones, texts = args.work / "accents", args.data / "norwegian"
    (lines := args.work / "lines.txt").write_text("ka du ha løsst å prat omm\n" * 20, "utf-8")
    ours = "-m", "dialect_hub"
    on_phones = phones, "--system", "fusion", "--where", "fold!=0"
    for name, repeats, command in (
        ("--help", 5, (*ours, "--help")),
        ("train, accents", 1, (*ours, "train", *on_phones, "--out", model)),
        ("train, norwegian", 1, (*ours, "train", texts, "--out", text_model)),
        ("evaluate, accents", 1, (*ours, "evaluate", model, phones, "--where", "fold=0")),
        ("evaluate, norwegian", 1, (*ours, "evaluate", text_model, texts)),
        ("plain transformers script, 10 s", 5, ("-c", PLAIN_SCRIPT, short)),
        ("identify, 10 s", 5, (*ours, "identify", model, short)),
        ("identify --explain, 10 min", 1, (*ours, "identify", model, long, "--explain")),
        ("identify, 20 lines of text", 5, (*ours, "identify", text_model, lines)),
    ):
        seconds = statistics.median(measure(*command)[0] for _ in range(repeats))
        print(f"{name}: {seconds:.2f} s", flush=True)
    audio, text = map(dialect_hub.DialectIdentifier.from_pretrained, (model, text_model))
    for name, work in (
        ("identify, 10 s", lambda: audio.identify(short)),
        ("identify, 10 s, explained", lambda: audio.identify(short, explain=True)),
        (
            "identify_transcription, 20 lines",
            lambda: text.identify_transcription(lines.read_text("utf-8")),
        ),
    ):
        seconds = statistics.median(timed(work)[0] for _ in range(7))
        print(f"Python, {name}: {1000 * seconds:.0f} ms")


if __name__ == "__main__":
    main()
