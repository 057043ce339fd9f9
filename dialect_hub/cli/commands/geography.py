"""The commands about places."""

import json
from pathlib import Path
from typing import Any

import typer

import dialect_hub
from dialect_hub.cli import options
from dialect_hub.cli.commands.models import GEONAMES
from dialect_hub.cli.declaring import REQUIRED, command, option

commands = typer.Typer()

_FIGURES = {
    "correlation_km": "Correlation with kilometres",
    "correlation_log_km": "Correlation with their logarithm",
    "correlation_mds": "Correlation with the three axes of the colour map",
    "adjusted_rand_index": "Agreement of clusters and dialects (adjusted Rand index)",
}


@command(
    commands,
    options.DATA,
    option("--out DIR", "The folder for the tables and figures.", Path, REQUIRED),
    option("--by UNIT", "place, speaker or dialect.", default="place"),
    option("--clusters K", "As many as there are dialects, by default.", int),
    option("--ngram TEXT", "Map this n-gram; | is the edge of a word.", list[str], name="ngrams"),
    option("--format KIND", "png, svg or pdf, for the figures.", list[str], name="formats"),
    GEONAMES,
    option("--recognizer NAME", options.RECOGNIZER_HELP),
    option("--seed N", "For the resamples.", int, 0, minimum=0),
    options.JSON,
    *options.COMPUTING,
    *options.READING,
)
def distances(as_json: bool, **arguments: Any) -> None:
    """Compare places, speakers or dialects: a distance table, clusters and maps."""
    from dialect_hub.cli.printing import print_table

    summary = dialect_hub.distances(**arguments).summary()
    if as_json:
        print(json.dumps(summary))
        return
    print_table(
        f"Clusters of {summary['n']:,} {summary['by']}s",
        ["Cluster", "Size", "Stability", "Markers"],
        [
            [one["cluster"], one["size"], f"{one['stability']:.2f}", ",  ".join(one["markers"][:5])]
            for one in summary["clusters"]
        ],
    )
    for key, name in _FIGURES.items():
        if summary[key] is not None:
            print(f"{name}: {summary[key]:.2f}")
