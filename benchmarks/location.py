"""The error of location models, and what pooling speakers into sites costs."""

import time

import pandas as pd
from common import arguments
from sklearn.model_selection import GroupKFold

from dialect_hub.corpora.corpus import Corpus
from dialect_hub.corpora.speakers import speaker_numbers
from dialect_hub.geography.metrics import location_errors, location_metrics
from dialect_hub.systems.joining import chunk_numbers, first_rows, join_matrix
from dialect_hub.systems.location import LocationSystem
from dialect_hub.systems.location.sphere import COORDINATES
from dialect_hub.systems.location.system import place_numbers


def by_place(rows, seeds):
    """Five folds that share no place, dealt anew for each seed."""
    places = place_numbers(rows)
    for seed in range(seeds):
        splitter = GroupKFold(5, shuffle=True, random_state=seed)
        for train, test in splitter.split(places, groups=places):
            yield rows.iloc[train], rows.iloc[test]


def splits(args, name):
    rows = Corpus.read(args.data / name.removesuffix("-train")).rows
    if name == "archimob":
        return by_place(rows, args.seeds)
    train, test = (rows[rows["split"] == split] for split in ("train", "test"))
    return [(train, test)] if name == "norwegian" else by_place(train, args.seeds)


def errors(system, rows, joins):
    speakers, statistics = speaker_numbers(rows), system.statistics(rows)
    runs = {"speaker": speakers} | {size: chunk_numbers(speakers, size, False) for size in joins}
    for level, numbers in runs.items():
        join = join_matrix(numbers)
        truth = rows[COORDINATES].to_numpy(float)[first_rows(join)]
        yield location_errors(system, join @ statistics, truth).assign(level=level)


def main():
    args = arguments(__doc__, sets="norwegian,archimob", sites="3", joins="20,5,1", seeds=3)
    print("| Set | Speakers a site | Speech | Centre | Median | Mean | Coverage | Region | CPU |")
    for name in args.sets.split(","):
        for size in map(int, args.sites.split(",")):
            tables = []
            for train, test in splits(args, name):
                start = time.process_time()
                system = LocationSystem(site_speakers=size).fit(train)
                seconds = time.process_time() - start
                tables += errors(system, test, map(int, args.joins.split(",")))
            for level, table in pd.concat(tables).groupby("level", sort=False):
                print(
                    f"| {name} | {size} | {level} | "
                    "{centre_median_km:.0f} km | {median_km:.1f} km | {mean_km:.1f} km | "
                    "{coverage:.1%} | {median_region_km2:,.0f} km² | ".format(
                        **location_metrics(table)
                    )
                    + f"{seconds:.1f} s |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
