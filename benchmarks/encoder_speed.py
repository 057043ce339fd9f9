"""The encoder's speed beside its alternatives, on 5 s clips of accents/.

Every figure is a whole new process with its networks already downloaded and quantized. The slow
alternatives get every ``--sparse``-th clip, and their start-up is then counted once in full and
the rest scaled up. faster-whisper is measured if it is installed in the Python given as
``--other-python``, beside transformers.
"""

import shutil
import subprocess
import sys
import tempfile
import wave
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from common import arguments, embedded, measure, timed

CHECKPOINT, RATE = "openai/whisper-small", 16_000
PARTS = "encoders,latency,pauses,training"


def read(path):
    with wave.open(str(path)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2").astype("f") / 32768


def write(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((samples.clip(-1, 1) * 32767).astype("<i2").tobytes())
    return path


def stock_session(graph):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph, options)


def on_each_core(work, files):
    from joblib import cpu_count

    with ThreadPoolExecutor(cpu_count()) as pool:
        return list(pool.map(work, files))


# The alternatives. Each runs in a process of its own, on a model and some files.
def transformers_classifier(model, files):
    import torch
    from transformers import WhisperFeatureExtractor, WhisperForAudioClassification

    extractor = WhisperFeatureExtractor.from_pretrained(model)
    network = WhisperForAudioClassification.from_pretrained(model).eval()
    with torch.inference_mode():
        for file in files:
            network(**extractor(read(file), sampling_rate=RATE, return_tensors="pt"))


def faster_whisper(model, files):
    """Its encoder as its own transcription runs it, on features padded to 30 s."""
    from faster_whisper import WhisperModel
    from faster_whisper.audio import pad_or_trim

    network = WhisperModel(model, device="cpu", compute_type="int8")
    for file in files:
        network.encode(pad_or_trim(network.feature_extractor(read(file))))


def convert_for_faster_whisper(folder, files):
    from ctranslate2.converters import TransformersConverter

    settings = ["tokenizer.json", "preprocessor_config.json"]
    TransformersConverter(CHECKPOINT, copy_files=settings).convert(folder, quantization="int8")


def stock_encoder(model, files):
    session, filters = stock_session(model), np.load(Path(model).with_name("filters.npy"))
    window = np.hanning(401)[:-1].astype("f")

    def encode(file):
        padded = np.pad(read(file), 200, "reflect")
        frames = np.lib.stride_tricks.sliding_window_view(padded, 400)[::160][:-1]
        level = np.log10(np.maximum(abs(np.fft.rfft(frames * window)) ** 2 @ filters, 1e-10))
        features = (np.maximum(level, level.max() - 8) + 4) / 4
        return session.run(None, {"features": features.T[None].astype("f")})[0].mean(axis=1)

    on_each_core(encode, files)


def stock_recognizer(model, files):
    session = stock_session(model)

    def transcribe(file):
        samples = read(file)
        inputs = {"samples": (samples - samples.mean())[None] / samples.std()}
        return session.run(None, inputs)[0].argmax(-1)

    on_each_core(transcribe, files)


def export_nine_layers(folder):
    """torch's export of the first nine layers without padding, with stock dynamic quantization."""
    import torch
    from onnxruntime.quantization import QuantType, quantize_dynamic
    from transformers import WhisperFeatureExtractor, WhisperModel

    class NineLayers(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.encoder = WhisperModel.from_pretrained(CHECKPOINT).encoder

        def forward(self, features):
            encoder, gelu, outputs = self.encoder, torch.nn.functional.gelu, []
            x = gelu(encoder.conv2(gelu(encoder.conv1(features)))).transpose(1, 2)
            x = x + encoder.embed_positions.weight[: x.shape[1]]
            for layer in encoder.layers[:9]:
                outputs.append(x := layer(x, None))
            return torch.stack(outputs[5:]).mean(0)

    if not (graph := folder / "int8.onnx").exists():
        folder.mkdir(exist_ok=True)
        filters = WhisperFeatureExtractor.from_pretrained(CHECKPOINT).mel_filters
        np.save(folder / "filters.npy", filters.astype("f"))
        options = {"input_names": ["features"], "dynamic_axes": {"features": {2: "time"}}}
        exported, example = folder / "float.onnx", torch.zeros(1, 80, 500)
        torch.onnx.export(NineLayers().eval(), example, exported, dynamo=False, **options)
        quantize_dynamic(
            exported, graph, op_types_to_quantize=["MatMul"], weight_type=QuantType.QInt8
        )
        exported.unlink()
    return graph


def clips(args, name="clips", silent_share=0.0):
    """Clips of 5 s. With ``silent_share``, speech alternates with pauses of faint noise."""
    from dialect_hub.audio import decode
    from dialect_hub.audio.speech import Speech

    folder, random, files = args.work / f"speed-{name}-{args.clips}", np.random.default_rng(0), []
    for source in sorted((args.data / "accents/clips").iterdir()):
        samples = np.concatenate(list(decode(str(source))))
        if silent_share:
            speech, turn = Speech.within(samples).samples, 2 * RATE
            pause = random.normal(0, 1e-3, int(turn * silent_share / (1 - silent_share)))
            turns = np.split(speech, range(turn, len(speech), turn))
            samples = np.concatenate([part for one in turns for part in (one, pause)])
        for clip in samples[: len(samples) // (5 * RATE) * 5 * RATE].reshape(-1, 5 * RATE):
            files.append(
                write(folder / "AB"[len(files) % 2] / source.stem / f"{len(files)}.wav", clip)
            )
            if len(files) == args.clips:
                return folder, files
    return folder, files


def ours(*command):
    return measure("-m", "dialect_hub", *command, "--device", "cpu")[0]


def theirs(alternative, model, files, sparse=1, python=sys.executable):
    def run(some):
        command = [python, __file__, "--run", alternative.__name__, model, *some]
        return timed(lambda: subprocess.run(command, check=True, capture_output=True))[0]

    if sparse == 1:
        return run(files)
    start_up, some = run([]), files[::sparse]
    return start_up + (run(some) - start_up) * len(files) / len(some)


def compare(title, seconds, others, files):
    print(f"{title}: {5 * len(files) / seconds:.1f}x real time", flush=True)
    for name, taken in others.items():
        print(f"  {name}: {5 * len(files) / taken:.1f}x real time, {taken / seconds:.2f}x our time")


def small_model(args, system):
    """Trained on the first clips. This also quantizes its network."""
    import dialect_hub

    if not (model := args.work / f"speed-model-{system}").exists():
        rows = dialect_hub.Corpus.read(clips(args)[0]).rows.groupby("dialect").head(30)
        recognizer = "english" if system == "fusion" else None
        dialect_hub.train(rows, model, system, recognizer=recognizer, device="cpu")
    return model


def encoders(args):
    (folder, files), graph = clips(args), export_nine_layers(args.work / "stock-whisper")
    model, phone_model = small_model(args, "auto"), small_model(args, "fusion")
    others = {
        "transformers": theirs(transformers_classifier, CHECKPOINT, files, args.sparse),
        "stock ONNX Runtime int8, nine layers": theirs(stock_encoder, graph, files),
        "identify with a model of english phones": ours("identify", phone_model, folder),
    }
    if subprocess.run([args.other_python, "-c", "import faster_whisper"]).returncode == 0:
        if not (converted := args.work / "faster-whisper").exists():
            theirs(convert_for_faster_whisper, converted, [], python=args.other_python)
        seconds = theirs(faster_whisper, converted, files, args.sparse, args.other_python)
        others["faster-whisper int8"] = seconds
    compare("identify", ours("identify", model, folder), others, files)
    with tempfile.TemporaryDirectory() as out:
        compare("embed --no-copies", ours("embed", folder, "--out", out, "--no-copies"), {}, files)


def latency(args):
    clip = write(args.work / "speed-10s.wav", np.concatenate(list(map(read, clips(args)[1][:2]))))
    times = [ours("identify", small_model(args, "auto"), clip) for _ in range(5)]
    print(f"A 10 s clip in a new process: median {np.median(times):.2f} s, best {min(times):.2f} s")


def pauses(args):
    from transcription_onnx import export
    from transformers import AutoModelForCTC

    network = AutoModelForCTC.from_pretrained("facebook/wav2vec2-base-960h").eval()
    graph = export(network, args.work / "stock-base")
    folder, files = clips(args, "conversation", silent_share=1 / 3)
    small_model(args, "fusion")
    shutil.rmtree(out := args.work / "speed-phones", ignore_errors=True)
    seconds = ours("transcribe", folder, "--out", out, "--recognizer", "english")
    stock = {"stock ONNX Runtime int8": theirs(stock_recognizer, graph, files)}
    compare("transcribe, a third silence", seconds, stock, files)


def training(args):
    """The frames of accents/ are repeated under new speaker ids. A few thousand keep a copy."""
    import pandas as pd

    from dialect_hub.corpora.store import dataset_output, in_chunks, write_dataset

    stored = args.work / f"frames-{args.hours}h"
    if not stored.exists():
        rows = embedded(args, "halves", args.data / "accents/halves.csv")
        rows = rows.drop(columns=["audio", "recording_id"])
        times = round(args.hours * 3600 / rows["duration_s"].sum())
        repeats = [
            rows.assign(id=rows["id"] + f"-{n}", speaker_id=rows["speaker_id"] + f"-{n}")
            for n in range(times)
        ]
        rows = pd.concat(repeats, ignore_index=True)
        has_copy = np.random.default_rng(0).random(len(rows)) < 3500 / len(rows)
        rows["augmented_frames"] = rows["augmented_frames"].where(has_copy)
        with dataset_output(stored) as output:
            write_dataset(output, in_chunks(rows), {})
    seconds, peak = measure("-m", "dialect_hub", "train", stored, "--out", f"{stored}-model")
    print(f"Training on {args.hours} hours: {seconds / 60:.1f} minutes, {peak:.1f} GB")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--run"]:
        globals()[sys.argv[2]](sys.argv[3], sys.argv[4:])
    else:
        options = {"other-python": sys.executable}
        args = arguments(__doc__, parts=PARTS, clips=480, sparse=60, hours=300, **options)
        for part in args.parts.split(","):
            globals()[part](args)
