"""The stated limits of size, from just below and just above, under a cap on memory and time.

All inputs are synthetic. A command must succeed or refuse as expected, with no traceback.
"""

import resource
import shutil
import subprocess
import sys
import wave
from pathlib import Path

import numpy as np
from common import arguments, timed

STRESS_MODEL = Path(__file__).parents[1] / "tests/stored/stress-v1"


def table(path, dialects, rows_each, least_bytes=0):
    """Rows of 200 letters from three speakers a dialect, repeated until the file is that large."""
    random = np.random.default_rng(0)
    block = "".join(
        f"s{dialect}-{row % 3},d{dialect},{''.join(random.choice(list('aeinst k'), 200))}\n"
        for dialect in range(dialects)
        for row in range(rows_each)
    )
    with path.open("w") as file:
        file.write("speaker_id,dialect,text\n")
        for _ in range(max(1, least_bytes // len(block))):
            file.write(block)
    return path


def text(path, size):
    path.write_text("Zume na bodugina, in na zume.\n" * (size // 30))
    return path


def hollow(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return path


def recording(path, hours):
    from dialect_hub.recognizers.int8.babble import babble

    minute = (babble(60, 0) * 2000).astype("<i2").tobytes()
    with wave.open(str(path), "w") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        for _ in range(60 * hours):
            file.writeframes(minute)
    return path


def attempt(name, gigabytes, seconds, expected, *command):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (gigabytes << 30,) * 2)

    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, "-m", "dialect_hub", *map(str, command)]
    taken, done = timed(lambda: subprocess.run(command, preexec_fn=cap, timeout=seconds, **options))
    as_expected = expected in done.stderr and done.returncode if expected else not done.returncode
    verdict = "refused" if expected else "done"
    if not as_expected or "Traceback" in done.stderr:
        verdict = f"FAILED ({done.stderr[-300:]})"
    print(f"{name}, capped at {gigabytes} GiB: {verdict} in {taken:.1f} s", flush=True)


def main():
    args = arguments(__doc__)
    (work := args.work / "limits").mkdir(exist_ok=True)
    rows, out, page = work / "rows.csv", ("--out", work / "out"), ("--out", work / "page.html")
    attempt(
        "a table over 2 GiB", 2, 10, "larger than", "prepare", hollow(rows, (2 << 30) + 1), *out
    )
    attempt("a text over 256 MiB", 2, 10, "larger than", "stress", "mark", STRESS_MODEL, rows)
    attempt("a report on 101 dialects", 2, 10, "up to 100", "report", table(rows, 101, 6), *page)
    attempt("a report on 100 dialects", 4, 300, "", "report", table(rows, 100, 6), *page)
    rbf = "--system", "ngram", "--join", 1, "--set", "classifier=rbf-svm"
    attempt("30,002 RBF examples", 2, 30, "at most", "train", table(rows, 2, 15_001), *out, *rbf)
    attempt("10,001 trials", 2, 10, "1 to 10,000", "tune", rows, "--trials", 10_001)
    (config := work / "sweep.toml").write_text('train_join = "1-1000"\naugment = "0-100"')
    attempt("101,000 runs", 2, 10, "1 to 100,000", "sweep", config, *out)
    attempt("a text of 256 MiB", 4, 300, "", "stress", "mark", STRESS_MODEL, text(rows, 256 << 20))
    (audio := work / "audio.csv").write_text(f"file_name\n{recording(work / 'a.wav', 10).name}\n")
    tiny = "--recognizer", args.work / "overhead/tiny"  # as transcription_overhead.py leaves it
    attempt("a recording of 10 hours", 2, 300, "", "transcribe", audio, *out, *tiny)
    attempt("a table of 2 GiB", 16, 600, "", "prepare", table(rows, 8, 600, (2 << 30) - 100), *out)
    shutil.rmtree(work)


if __name__ == "__main__":
    main()
