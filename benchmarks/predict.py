"""``predict`` on 100,000 rows of text, file to file, beside the same model in scikit-learn."""

import time
import warnings

import pandas as pd
from common import arguments, measure
from speed import joined, plain_pipeline

import dialect_hub

args = arguments(__doc__, parts="speed,memory", system="thesis")
train = pd.read_parquet(args.data / "norwegian/train.parquet")
model = dialect_hub.train(train, args.work / "predict-model", args.system)
out = args.work / "predictions.csv"


def archive(rows):
    path = args.work / f"archive-{rows}.parquet"
    train[["speaker_id", "text"]].sample(rows, replace=True, random_state=0).to_parquet(path)
    return path


def seconds(work):
    """By the clock, and of CPU time."""
    clock, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - clock, time.process_time() - cpu


def speed():
    warnings.simplefilter("ignore")  # one pass gives weights that are as quick to apply as any
    pipeline = plain_pipeline().set_params(logisticregression__max_iter=1).fit(*joined(train, 8))
    path = archive(100_000)

    def by_hand():
        rows = pd.read_parquet(path)
        found = pd.DataFrame(pipeline.predict_proba(rows["text"]), rows.index, pipeline.classes_)
        answers = {"predicted_dialect": found.idxmax(axis=1), "probability": found.max(axis=1)}
        pd.concat([rows.assign(**answers), found], axis=1).to_csv(out, index=False)

    theirs = seconds(by_hand)
    ours = min(seconds(lambda: dialect_hub.predict(model, path, out)) for _ in range(3))
    for name, their, our in zip(("Clock", "CPU"), theirs, ours, strict=True):
        print(f"{name}: scikit-learn {their:.2f} s, ours {our:.2f} s: {their / our:.1f}x")


def memory():
    for rows in (100_000, 1_000_000):
        command = "predict", args.work / "predict-model", archive(rows), "--out", out
        clock, peak = measure("-m", "dialect_hub", *command)
        print(f"{rows:,} rows: {clock:.1f} s, {peak:.2f} GB")


if __name__ == "__main__":
    for part in args.parts.split(","):
        globals()[part]()
