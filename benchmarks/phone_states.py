"""What phone states cost: storage, time, accuracy lost to packing, and training at full scale."""

import sys
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from accuracy import cross_validate
from common import arguments, measure, transcribed

from dialect_hub import Recognizer, states
from dialect_hub.audio import cut, decode
from dialect_hub.corpora.schema import ReadOptions
from dialect_hub.corpora.sources import read_rows
from dialect_hub.corpora.store import dataset_output, to_arrow, write_dataset


def packing(rows):
    network, pooled, own = Recognizer("english", device="cpu").backend.network, {}, 0
    pieces = (piece.samples for path in rows["audio"].unique() for piece in cut(decode(path)))
    start = time.process_time()
    for number, frames in network.run(enumerate(pieces)):
        before = time.thread_time()
        pooled[number] = states.pool(frames.ids, frames.hidden, network.vocabulary.tokens, 0)
        states.pack(pooled[number])
        own += time.thread_time() - before
    size = rows["phone_states"].dropna().map(len).sum() / rows["duration_s"].sum() * 3600 / 1e6
    print(
        f"{size:.1f} MB an hour; "
        f"{own / (time.process_time() - start):.1%} of transcription's processor time"
    )
    cross_validate(rows, "phone-states", label="packed")
    keys = [b"%d" % n if pooled[n].tokens else None for n in range(len(rows))]
    with mock.patch("dialect_hub.systems.phone_states.unpack", lambda key: pooled[int(key)]):
        cross_validate(rows.assign(phone_states=keys), "phone-states", label="in float32")


def repeat(source, folder, count):
    """The same rows over and over under new ids: good for time and memory, not for accuracy."""
    rows = read_rows(source, ReadOptions())[
        ["speaker_id", "dialect", "phones", "phone_states"]
    ].dropna()

    def copies():
        for start in range(0, count, len(rows)):
            part = rows[: count - start]
            ids = pd.Series(np.arange(start, start + len(part)), part.index).astype("str")
            yield to_arrow(
                part.assign(id=ids, speaker_id=part["speaker_id"] + f"-{start // len(rows) % 13}")
            )

    with dataset_output(folder) as output:
        write_dataset(output, copies(), {})


def main():
    args = arguments(__doc__, parts="packing,scale", rows=400_000, system="phone-states")
    rows = transcribed(args)
    if "scale" in args.parts:
        measure(__file__, "--repeat", args.work / "accents", args.work / "repeated", args.rows)
        command = [
            "train",
            args.work / "repeated",
            "--out",
            args.work / "repeated-model",
            "--system",
            args.system,
        ]
        print(
            "{} on {:,} rows: {:.0f} s, {:.2f} GB".format(
                args.system, args.rows, *measure("-m", "dialect_hub", *command)
            ),
            flush=True,
        )
    if "packing" in args.parts:
        packing(rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--repeat"]:
        repeat(Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4]))
    else:
        main()
