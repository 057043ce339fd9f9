"""What leaving out the words and n-grams of only one speaker costs in macro F1."""

from common import arguments
from sklearn.base import clone

import dialect_hub
from dialect_hub.systems import FusionSystem


def figures(model, data):
    levels = dialect_hub.evaluate(model, data)["by_join"].values()
    return " / ".join(f"{level['macro_f1']:.3f}" for level in levels)


def main():
    args = arguments(__doc__, sets="norwegian,swiss-gdi,arabic")
    print("| Set | System | With them | Without them |")
    for corpus in args.sets.split(","):
        data = args.data / corpus
        default = dialect_hub.train(data)
        members = [clone(one).set_params(min_speakers=1) for one in default.system.members_]
        whole = dialect_hub.train(data, system=FusionSystem(systems=members))
        print(f"| {corpus} | `auto` | {figures(whole, data)} | {figures(default, data)} |")
        for name in ("ngram", "thesis", "prlm"):
            model = dialect_hub.train(data, system=name)
            before = figures(model, data)
            model.system.drop_private_ngrams()
            print(f"| {corpus} | `{name}` | {before} | {figures(model, data)} |", flush=True)


if __name__ == "__main__":
    main()
