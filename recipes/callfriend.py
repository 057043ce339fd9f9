"""Sandberg's (NTNU, 2012) experiments on a pair of CallFriend dialects, and its future work.

    python recipes/callfriend.py english/ --out results

The folder holds one language's corpora, such as cf_eng_n/ and cf_eng_s/. The table gives accuracy
on evltest at 10, 30 and 45 s and for a whole side of a call. The paper's PRLM used Brno's Czech
and Russian recognizers; this one uses --recognizer, which may be repeated for parallel PRLM.
"""

import argparse
import logging
from pathlib import Path

import pandas as pd

import dialect_hub


def experiments(ubm):
    for features, sizes in (("mfcc", (1, 2, 4, 6)), ("sdc", (1, 2))):
        for size in sizes:
            yield (
                f"GMM, {features.upper()}, {size}",
                "sandberg-gmm",
                {"features": features, "components": size},
            )
    yield f"UBM, SDC, {ubm}", "gmm", {"components": ubm}
    yield "GMM tokens", "gmm-prlm", {"components": min(ubm, 128)}
    yield "PRLM", "prlm", {}
    yield "Default", "auto", {}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--recognizer", action="append")
    parser.add_argument("--ubm", type=int, default=2048, help="components of the background model")
    args = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("dialect_hub").setLevel(logging.INFO)

    dialect_hub.prepare(args.corpora, args.out / "corpus")
    recognizers = args.recognizer or ["multipa"]
    first, *further = folders = [args.out / f"phones-{n + 1}" for n in range(len(recognizers))]
    for recognizer, folder in zip(recognizers, folders, strict=True):
        dialect_hub.transcribe(args.out / "corpus", folder, recognizer)
    rows = []
    for name, system, settings in experiments(args.ubm):
        model = dialect_hub.train(first, system=system, settings=settings, also=further)
        result = dialect_hub.evaluate(model, first, also=further, join=[1])
        levels = {f"{seconds} s": level for seconds, level in result["by_seconds"].items()}
        levels["side"] = result["by_speaker"]
        rows.append({"system": name} | {key: level["accuracy"] for key, level in levels.items()})
    table = pd.DataFrame(rows).round(3)
    table.to_csv(args.out / "results.csv", index=False)
    print(table.to_string(index=False))


if __name__ == "__main__":
    try:
        main()
    except dialect_hub.DialectHubError as error:
        raise SystemExit(f"Error: {error}") from None
