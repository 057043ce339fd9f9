"""GPU transcription against transformers in batched half precision, on random weights.

The clips are synthetic babble of 2 to 10 s. Tokens are checked against plain transformers in
float32, one clip at a time. With --files, the corpus run is timed too, from FLAC files to Parquet.
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import numpy as np
import torch
import transformers
from common import changed_tokens, random_checkpoint, timed

from dialect_hub import Recognizer
from dialect_hub.recognizers.int8.babble import babble


def plain(folder, clips, dtype, batch_size):
    """Returns a function that transcribes the clips with stock transformers, sorted by length."""
    model = transformers.AutoModelForCTC.from_pretrained(folder, dtype=dtype).cuda().eval()
    processor = transformers.AutoProcessor.from_pretrained(folder)
    tokens = processor.tokenizer.convert_ids_to_tokens(range(model.config.vocab_size))
    order = np.argsort([len(clip) for clip in clips])

    @torch.inference_mode()
    def run():
        phones = {}
        for start in range(0, len(order), batch_size):
            batch = order[start : start + batch_size]
            inputs = processor(
                [clips[n] for n in batch], sampling_rate=16_000, padding=True, return_tensors="pt"
            )
            ids = model(**inputs.to("cuda", dtype)).logits.argmax(-1).tolist()
            for n, row in zip(batch, ids, strict=True):
                row = row[: (len(clips[n]) - 80) // 320]
                phones[n] = " ".join(tokens[i] for i, _ in itertools.groupby(row) if i)
        return [phones[n] for n in range(len(clips))]

    return run


def ours(recognizer, clips):
    found = dict(recognizer.transcribe(enumerate(clips)))
    return [found[n].phones for n in range(len(clips))]


def corpus_run(recognizer, clips, count, work):
    import av
    import pandas as pd

    from dialect_hub.features import Phones
    from dialect_hub.features.runner import write_features

    paths = [work / f"{n}.flac" for n in range(count)]
    for path, clip in zip(paths, clips, strict=False):
        with av.open(str(path), "w") as file:
            stream = file.add_stream("flac", 44_100, layout="mono")
            frame = av.AudioFrame.from_ndarray(clip[None] / 8, "flt", "mono")
            frame.sample_rate = 16_000
            file.mux([*stream.encode(frame), *stream.encode(None)])
    for n in range(len(clips), count):
        paths[n].hardlink_to(paths[n % len(clips)])
    rows = pd.DataFrame({"id": [path.name for path in paths], "audio": list(map(str, paths))})
    seconds, _ = timed(lambda: write_features(rows, work / "out", Phones(network=recognizer)))
    audio = sum(len(clips[n % len(clips)]) for n in range(count)) / 16_000
    print(f"  corpus run, {count} FLAC files at 44.1 kHz: {audio / seconds:.0f}x", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=3000)
    parser.add_argument("--files", type=int, default=0)
    args = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.backends.cudnn.allow_tf32 = False
    random, voices = np.random.default_rng(0), [babble(10, seed) for seed in range(100)]
    clips = [voices[n % 100][random.integers(128_000) :] for n in range(args.clips)]
    audio, few = sum(map(len, clips)) / 16_000, clips[:100]
    print(f"{torch.cuda.get_device_name()}, {audio:.0f} s of audio; times real time")
    for shape in ("large", "base"):
        with tempfile.TemporaryDirectory() as work:
            folder = random_checkpoint(Path(work, shape), shape)
            print(shape, flush=True)
            reference = plain(folder, few, torch.float32, 1)()
            for precision in ("float32", "bfloat16", "float16"):
                recognizer = Recognizer(folder, precision=precision, device="cuda")
                changed = changed_tokens(reference, ours(recognizer, few))
                seconds = [timed(lambda r=recognizer: ours(r, clips))[0] for _ in range(2)]
                speeds = " then ".join(f"{audio / s:.0f}x" for s in seconds)
                print(f"  ours, {precision}: {speeds}, changed tokens {changed:.2%}", flush=True)
            run = plain(folder, clips, torch.float16, 64)
            changed = changed_tokens(reference, plain(folder, few, torch.float16, 64)())
            speeds = " then ".join(f"{audio / timed(run)[0]:.0f}x" for _ in range(2))
            print(f"  transformers, sorted float16 batches: {speeds}, changed tokens {changed:.2%}")
            pipeline = transformers.pipeline(
                "automatic-speech-recognition", str(folder), device=0, dtype=torch.float16
            )
            pipeline(few, batch_size=64)
            seconds, _ = timed(lambda p=pipeline: p(list(clips), batch_size=64))
            print(f"  transformers, float16 pipeline: {audio / seconds:.0f}x", flush=True)
            if args.files and shape == "large":
                corpus_run(recognizer, clips[:200], args.files, Path(work))


if __name__ == "__main__":
    main()
