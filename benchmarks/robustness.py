"""Do the systems of phones learn microphones? Trained on accents/, tested on altered audio."""

import av
import numpy as np
import pandas as pd
from common import arguments, transcribed

import dialect_hub
from dialect_hub.audio import decode

# Each takes samples and a random generator, and gives samples, a codec and a bit rate.
CONDITIONS = {
    "white noise at 20 dB SNR": lambda x, r: (x + r.normal(0, x.std() / 10, len(x)), "flac", None),
    "white noise at 10 dB SNR": lambda x, r: (
        x + r.normal(0, x.std() / 10**0.5, len(x)),
        "flac",
        None,
    ),
    "MP3 at 16 kbit/s": lambda x, r: (x, "libmp3lame", 16_000),
    "20 dB quieter": lambda x, r: (x / 10, "flac", None),
}


def altered(table, source, folder, change):
    folder.mkdir(exist_ok=True)
    names = []
    for seed, name in enumerate(table["file_name"]):
        samples = np.concatenate(list(decode(str(source / name))))
        samples, codec, bit_rate = change(samples, np.random.default_rng(seed))
        names.append(path := folder / f"{seed}.{'flac' if codec == 'flac' else 'mp3'}")
        if not path.exists():
            with av.open(str(path), "w") as file:
                stream = file.add_stream(codec, 16_000, layout="mono", bit_rate=bit_rate or 0)
                frame = av.AudioFrame.from_ndarray(samples.astype("f")[None], "flt", "mono")
                frame.sample_rate = 16_000
                file.mux([*stream.encode(frame), *stream.encode(None)])
    return table.assign(file_name=list(map(str, names)))


def main():
    args = arguments(__doc__, fold="0")
    rows, table = transcribed(args), pd.read_csv(args.data / "accents/metadata.csv", dtype=str)
    tests = {"clean": rows[rows["fold"] == args.fold]}
    for number, (name, change) in enumerate(CONDITIONS.items()):
        folder = args.work / f"altered-{args.fold}-{number}"
        clips = altered(table[table["fold"] == args.fold], args.data / "accents", folder, change)
        tests[name] = dialect_hub.transcribe(clips, f"{folder}-phones", "english", device="cpu")
    models = {
        name: dialect_hub.train(rows[rows["fold"] != args.fold], system=name)
        for name in ("fusion", "ngram")
    }
    print("| Test audio | Accuracy of fusion, 5 s | recording | of ngram, 5 s | recording |")
    for name, test in tests.items():
        results = [dialect_hub.evaluate(model, test, join=[1]) for model in models.values()]
        cells = [
            level["accuracy"]
            for result in results
            for level in (result["by_join"]["1"], result["by_recording"])
        ]
        print(f"| {name} | {' | '.join(f'{cell:.2f}' for cell in cells)} |", flush=True)


if __name__ == "__main__":
    main()
