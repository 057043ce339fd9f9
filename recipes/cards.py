"""Train and evaluate the default system on the benchmark sets, and keep the cards.

    python recipes/cards.py DATA --out cards-work

DATA holds accents/, norwegian/, swiss-gdi/ and arabic/, as docs/benchmarks.md describes them. The
cards are copied into dataset_cards/ and model_cards/. The data and the models stay in --out.
"""

import argparse
import logging
import shutil
from pathlib import Path

import dialect_hub

SOURCES = {
    "accents": (
        "Speech Accent Archive (Steven H. Weinberger, George Mason University)",
        "CC BY-NC-SA 2.0",
    ),
    "norwegian": (
        "Nordic Dialect Corpus (Text Laboratory, University of Oslo), aligned by Helsinki-NLP, "
        "with dialect groups from their dialect-topic-model (CC BY 4.0)",
        None,
    ),
    "swiss-gdi": (
        "VarDial 2018 German Dialect Identification, from ArchiMob (Scherrer, Samardžić, Glaser)",
        "CC BY-NC-SA 4.0",
    ),
    "arabic": ("Arabic dialect phone strings (Ali et al., Interspeech 2016, QCRI)", "MIT"),
}
_BY_PEOPLE = "These are people's transcriptions, so they also carry each transcriber's habits."
LIMITS = {
    "accents": "Everyone reads the same paragraph, and the labels are second-language accents.",
    "norwegian": f"Train and test share no place. {_BY_PEOPLE}",
    "swiss-gdi": _BY_PEOPLE,
}


def run(name, source, out):
    """Write the dataset and the evaluated model of one set."""
    credit, terms = SOURCES[name]
    dataset, trained, tested = out / "dataset", [], []
    if name == "accents":
        dialect_hub.transcribe(source, dataset, "english", credit=credit, license=terms)
        trained, tested = ["fold!=0"], ["fold=0"]
    else:
        group = "place" if name == "norwegian" else None
        dialect_hub.prepare(
            source, dataset, split="keep", group=group, credit=credit, license=terms
        )
    model = dialect_hub.train(dataset, where=trained)
    result = dialect_hub.evaluate(model, dataset, where=tested)
    result["notes"] += [LIMITS[name]] if name in LIMITS else []
    model.save_pretrained(out / "model", result)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--cards", type=Path, default=Path(__file__).parents[1])
    parser.add_argument("--sets", nargs="+", choices=SOURCES, default=list(SOURCES))
    args = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("dialect_hub").setLevel(logging.INFO)

    for name in args.sets:
        run(name, args.data / name, args.out / name)
        for kind in ("dataset", "model"):
            card = args.cards / f"{kind}_cards" / f"{name}.md"
            card.parent.mkdir(parents=True, exist_ok=True)
            print(shutil.copyfile(args.out / name / kind / "README.md", card))


if __name__ == "__main__":
    try:
        main()
    except dialect_hub.DialectHubError as error:
        raise SystemExit(f"Error: {error}") from None
