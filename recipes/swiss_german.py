"""From the two downloaded Swiss German corpora to the thesis's best model and to our default.

Bolliger and Waldburger (ZHAW, 2024) report a macro F1 of 0.934 for their model on their split,
at 20 joined utterances. That figure is theirs; we have not reproduced it.

    python recipes/swiss_german.py STT4SG-350/ SDS-200/ --out swiss

Run it again to resume. Each folder that it writes has a card.
"""

import argparse
import logging
from pathlib import Path

import dialect_hub


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("stt4sg", type=Path)
    parser.add_argument("sds200", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--recognizer", default="multipa")
    parser.add_argument("--rows-per-region", type=int, default=30_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("dialect_hub").setLevel(logging.INFO)

    corpus, phones = args.out / "corpus", args.out / "phones"
    dialect_hub.prepare(
        [args.stt4sg, args.sds200], corpus, max_rows=args.rows_per_region, seed=args.seed
    )
    dialect_hub.transcribe(corpus, phones, args.recognizer)
    for system in ("thesis", "auto"):
        model = dialect_hub.train(phones, system=system)
        result = dialect_hub.evaluate(model, phones, join=(1, 5, 20))
        model.save_pretrained(args.out / system, evaluation=result)
        for join, figures in result["by_join"].items():
            print(f"{system}: macro F1 {figures['macro_f1']:.3f} at {join} joined")


if __name__ == "__main__":
    try:
        main()
    except dialect_hub.DialectHubError as error:
        raise SystemExit(f"Error: {error}") from None
