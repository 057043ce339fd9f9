"""CPU transcription against stock ONNX Runtime int8, on the same decoded pieces.

Stock is torch's ONNX export with ``quantize_dynamic`` on its matrix products, run both ways: all
cores on each piece, and one stream a core. The faster counts. Ours also packs phone states.
"""

import itertools
import os
import warnings
from concurrent.futures import ThreadPoolExecutor

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime
import torch
from common import arguments, changed_tokens, random_checkpoint, timed
from onnxruntime.quantization import QuantType, quantize_dynamic
from transformers import AutoModelForCTC, AutoProcessor

from dialect_hub import Recognizer
from dialect_hub.audio import cut, decode
from dialect_hub.parallel import available_cores

COMPARED_PIECES = 60


def export(model, folder):
    if not (quantized := folder / "int8.onnx").exists():
        folder.mkdir(exist_ok=True)
        options = {"input_names": ["samples"], "dynamic_axes": {"samples": {1: "time"}}}
        torch.onnx.export(
            model, torch.zeros(1, 16_000), folder / "float.onnx", dynamo=False, **options
        )
        quantize_dynamic(
            folder / "float.onnx",
            quantized,
            op_types_to_quantize=["MatMul"],
            weight_type=QuantType.QInt8,
        )
        (folder / "float.onnx").unlink()
    return quantized


def compare(name, checkpoint, pieces, work):
    model = AutoModelForCTC.from_pretrained(checkpoint, dtype=torch.float32).eval()
    processor, graph = (
        AutoProcessor.from_pretrained(checkpoint),
        export(model, work / f"stock-{name}"),
    )
    tokens = processor.tokenizer.convert_ids_to_tokens(range(model.config.vocab_size))
    inputs = [processor(x, sampling_rate=16_000, return_tensors="np").input_values for x in pieces]

    def phones(logits):
        ids = (n for n, _ in itertools.groupby(logits[0].argmax(-1).tolist()))
        return " ".join(tokens[n] for n in ids if n != processor.tokenizer.pad_token_id)

    def stock(streams, threads):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(graph, options)
        with ThreadPoolExecutor(streams) as pool:
            results = pool.map(lambda x: phones(session.run(None, {"samples": x})[0]), inputs)
            return timed(lambda: list(results))

    recognizer = Recognizer(checkpoint, device="cpu")
    list(recognizer.transcribe(enumerate(pieces[: available_cores()])))
    seconds, found = timed(lambda: dict(recognizer.transcribe(enumerate(pieces))))
    runs = {
        "ours": (seconds, [found[n].phones for n in range(len(pieces))]),
        "stock, all cores on a piece": stock(1, available_cores()),
        "stock, a stream a core": stock(available_cores(), 1),
    }
    with torch.inference_mode():
        reference = [phones(model(torch.tensor(x)).logits) for x in inputs[:COMPARED_PIECES]]
    audio = sum(map(len, pieces)) / 16_000
    for way, (taken, heard) in runs.items():
        changed = changed_tokens(reference, heard[:COMPARED_PIECES])
        print(
            f"{name}, {audio:.0f} s, {way}: {audio / taken:.1f}x real time, "
            f"{taken / seconds:.2f} times our time, {changed:.1%} of tokens changed",
            flush=True,
        )


def main():
    args = arguments(__doc__, clips=24, large_clips=8)
    warnings.simplefilter("ignore")  # the export warns of every branch that it traces
    files = sorted((args.data / "accents/clips").iterdir())
    for name, checkpoint, count in (
        ("base", "facebook/wav2vec2-base-960h", args.clips),
        ("large", random_checkpoint(args.work / "large", "large"), args.large_clips),
    ):
        pieces = [piece.samples for file in files[:count] for piece in cut(decode(str(file)))]
        compare(name, checkpoint, pieces, args.work)


if __name__ == "__main__":
    main()
