"""Relabelling, balancing and splitting generated metadata of the real corpora's size.

python benchmarks/preparation.py
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import measure, timed
from sklearn.model_selection import StratifiedGroupKFold

from dialect_hub import Preparation
from dialect_hub.corpora.schema import DropLog
from dialect_hub.workflows.prepare import arrange

REGIONS = np.array(
    ["Basel", "Bern", "Graubünden", "Innerschweiz", "Ostschweiz", "Wallis", "Zürich"]
)


def metadata(scale, seed=0):
    """Half from 300 labelled speakers alike in size, half from 3,800 of very unequal size."""
    random = np.random.default_rng(seed)
    even, uneven, half = 300 * scale, 3800 * scale, 200_000 * scale
    weights = np.minimum(random.pareto(0.9, uneven) + 1, 800)
    sizes = np.r_[
        random.multinomial(half, [1 / even] * even),
        1 + random.multinomial(half - uneven, weights / weights.sum()),
    ]
    speaker = np.repeat(np.arange(even + uneven), sizes)
    code = random.integers(1000, 1300, even + uneven)
    region = np.where(random.random(len(code)) < 0.02, 0, code % 7)
    labelled, silent = np.arange(len(code)) < even, random.random(len(code)) < 0.2

    def column(values):
        return pd.array(values, dtype="str").take(speaker)

    return pd.DataFrame(
        {
            "id": pd.Series(np.arange(len(speaker))).astype("str"),
            "speaker_id": column([f"{n:032x}" for n in range(len(code))]),
            "dialect": column(np.where(labelled, REGIONS[region], None)),
            "postal_code": column(
                np.where(
                    labelled,
                    code.astype(str),
                    np.where(silent, None, code.astype(float).astype(str)),
                )
            ),
            "source": column(np.where(labelled, "labelled", "unlabelled")),
        }
    )


def worst_gap(dialects, parts, targets):
    shares = pd.crosstab(np.asarray(dialects), np.asarray(parts), normalize="index")
    return 100 * (shares - pd.Series(targets)).abs().max().max()


def run(scale):
    rows, options = metadata(scale), Preparation(max_rows=30_000 * scale, folds=5)
    seconds, (kept, _) = timed(lambda: arrange(rows, DropLog(), options))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    largest = rows["speaker_id"].value_counts().iloc[0]
    print(f"{len(rows):,} rows (largest speaker {largest:,}): {seconds:.2f} s, {peak:.2f} GB")
    if scale > 1:
        return
    ratios, fifths = {"train": 0.8, "validation": 0.1, "test": 0.1}, dict.fromkeys(range(5), 0.2)
    print(
        "Worst gap between a dialect's share and its target, in percentage points (splits, folds):"
    )
    for seed in range(3):
        kept, _ = arrange(
            metadata(1, seed), DropLog(), Preparation(max_rows=30_000, folds=5, seed=seed)
        )
        inner = kept[kept["split"] != "test"]
        tenths, folds = (
            sklearn_folds(part, count, seed) for part, count in ((kept, 10), (inner, 5))
        )
        theirs = np.array(["test", "validation", *["train"] * 8])[tenths]
        print(
            f"  seed {seed}: ours {worst_gap(kept['dialect'], kept['split'], ratios):.2f}, "
            f"{worst_gap(inner['dialect'], inner['fold'], fifths):.2f}; StratifiedGroupKFold "
            f"{worst_gap(kept['dialect'], theirs, ratios):.2f}, "
            f"{worst_gap(inner['dialect'], folds, fifths):.2f}"
        )


def sklearn_folds(rows, count, seed):
    fold = np.empty(len(rows), int)
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
    for number, (_, test) in enumerate(splitter.split(rows, rows["dialect"], rows["speaker_id"])):
        fold[test] = number
    return fold


if __name__ == "__main__":
    if sys.argv[1:]:
        run(int(sys.argv[1]))
        sys.exit()
    for scale in ("1", "10"):
        subprocess.run([sys.executable, __file__, scale], check=True, stderr=subprocess.DEVNULL)
    with tempfile.TemporaryDirectory() as folder:
        rows = metadata(1)
        rows.assign(path=rows["speaker_id"] + "/" + rows["id"] + ".mp3").to_csv(
            table := Path(folder, "all.tsv"), sep="\t", index=False
        )
        command = [
            "prepare",
            table,
            "--out",
            Path(folder, "out"),
            "--max-rows",
            30_000,
            "--no-check-audio",
        ]
        print(
            "The whole command, TSV to Parquet: {:.1f} s, {:.2f} GB".format(
                *measure("-m", "dialect_hub", *command)
            )
        )
