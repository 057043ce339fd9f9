"""What transcription costs beside the network: many short rows through a tiny checkpoint.

Each row is a file of its own, a link to one of 20 synthetic clips of half a second. The large run
is killed near its end, to time how soon the same command is transcribing again.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
from common import arguments, measure

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))


def make(work, most):
    from builders import speech, tiny_checkpoint, write_audio

    tiny_checkpoint(work / "tiny", "multipa")
    clips = [write_audio(work / f"{n}.wav", speech(0.5, n), codec="pcm_s16le") for n in range(20)]
    for number in range(most):
        if not (path := work / f"clips/{number // 1000}/{number}.wav").exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            os.link(clips[number % len(clips)], path)


def command(work, count):
    names = [f"clips/{number // 1000}/{number}.wav" for number in range(count)]
    speakers = [f"s{number // 100}" for number in range(count)]
    table, out = work / f"rows-{count}.csv", work / f"phones-{count}"
    pd.DataFrame({"file_name": names, "speaker_id": speakers, "dialect": "a"}).to_csv(
        table, index=False
    )
    shutil.rmtree(out, ignore_errors=True)
    return out, [
        "-m",
        "dialect_hub",
        "transcribe",
        table,
        "--out",
        out,
        "--recognizer",
        work / "tiny",
    ]


def run_until(arguments, reached):
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stderr=subprocess.PIPE, text=True)
    reached(process)
    assert process.poll() is None, process.stderr.read()
    process.kill()
    process.wait()
    return time.perf_counter() - start


def show(count, seconds, memory):
    each = 1000 * seconds / count
    print(f"{count:,} rows: {seconds:.1f} s, {each:.2f} ms a row, {memory:.2f} GB", flush=True)


def main():
    args = arguments(__doc__, rows="40000,400000")
    work, sizes = args.work / "overhead", [int(size) for size in args.rows.split(",")]
    measure(__file__, "--make", work, sizes[-1])
    measure(*command(work, 10)[1])  # quantizes
    for count in sizes[:-1]:
        seconds, memory = measure(*command(work, count)[1])
        show(count, seconds, memory)
    out, large = command(work, count := sizes[-1])

    def nearly_done(process):
        rows = {}
        while sum(rows.values()) < 0.9 * count and process.poll() is None:
            time.sleep(0.5)
            for path in set(out.glob(".unfinished-dataset/*.journal")) - set(rows):
                rows[path] = pq.read_metadata(path).num_rows

    def transcribing(process):
        said = ""
        while "Transcribing" not in said and process.poll() is None:
            said += process.stderr.read(1)

    before = run_until(large, nearly_done)
    again = run_until(large, transcribing)
    seconds, memory = measure(*large)
    show(count, before + seconds - again, memory)
    print(f"killed at nine tenths, it is transcribing again after {again:.1f} s")
    print(f"with nothing left to do, the command takes {measure(*large)[0]:.1f} s")
    shutil.rmtree(out)


if __name__ == "__main__":
    make(Path(sys.argv[2]), int(sys.argv[3])) if sys.argv[1:2] == ["--make"] else main()
