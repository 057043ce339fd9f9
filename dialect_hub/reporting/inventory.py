"""What the transcriptions hold, before any model (Bolliger and Waldburger 2024, section 7.1)."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from scipy.spatial.distance import cdist

from dialect_hub.corpora.speakers import speaker_numbers
from dialect_hub.plotting import (
    COLOURS,
    diagonal,
    format_label,
    subplots,
    symbol_heat_map,
)
from dialect_hub.reporting.page import Block, distinct_headings
from dialect_hub.systems.evidence import Values, row_indices
from dialect_hub.systems.tokens import tokenize

_MAX_SYMBOLS = 36
_MIN_COUNT = 10  # times in a dialect; the ratios of rarer symbols are noise


def inventory_blocks(rows: pd.DataFrame, column: str) -> Iterator[Block]:
    """The frequencies of phones, or of a text's letters, and how stable they are."""
    noun = "phone" if column == "phones" else "letter"
    tokens = tokenize(rows[column], "phones" if column == "phones" else "characters")
    dialect, dialects = pd.factorize(rows["dialect"], sort=True)
    speakers = pd.Series(speaker_numbers(rows))
    half = (speakers.groupby(dialect).rank(method="dense") % 2).to_numpy(int)
    group = (2 * dialect + half)[row_indices(tokens.offsets)]
    cells = group * len(tokens.symbols) + tokens.ids.clip(0)
    counts = np.bincount(cells, minlength=2 * len(dialects) * len(tokens.symbols))
    counts = counts.reshape(len(dialects), 2, -1)[:, :, 1:]  # without the boundary
    if counts.any():
        yield _frequencies(pd.DataFrame(counts.sum(axis=1), dialects, tokens.symbols[1:]), noun)
    if len(dialects) > 1 and counts.any(axis=2).all():
        shares = counts / counts.sum(axis=2, keepdims=True)
        yield _stability(shares, list(dialects), noun, "speaker_id" in rows)


def sentence_block(versions: Mapping[str, pd.DataFrame], column: str) -> Block:
    """One utterance of each dialect, as each recognizer heard it. ``versions`` share their ids."""
    rows = next(iter(versions.values()))
    rows = rows[rows[column].fillna("").str.strip("| ") != ""]
    title, text = "An utterance from each dialect", "No sentence is known to be in two dialects."
    if "sentence" in rows and rows["sentence"].notna().any():
        reach = rows.groupby("sentence", sort=False)["dialect"].nunique()
        if reach.max() > 1:
            title, text = "One sentence across dialects", f"“{reach.idxmax()}”"
            rows = rows[rows["sentence"] == reach.idxmax()]
    chosen = rows.drop_duplicates("dialect").sort_values("dialect").set_index("id")
    table = chosen[["dialect"]].copy()
    for name, version in versions.items():
        transcribed = version[version["id"].isin(chosen.index)].set_index("id")
        by_recognizer = "recognizer" in version and version["recognizer"].notna().any()
        heading = f"as heard by the recognizer “{name}”" if by_recognizer else f"as in “{name}”"
        table[heading] = transcribed["phones" if "phones" in transcribed else column]
    return Block("sentence", title, text, None, table.reset_index(drop=True))


def _frequencies(counts: pd.DataFrame, noun: str) -> Block:
    counts = counts[counts.sum().sort_values(ascending=False, kind="stable").index]
    shares = 100 * counts.div(counts.sum(axis=1).clip(lower=1), axis=0)
    common = np.clip((counts.mean() >= _MIN_COUNT).sum(), 1, _MAX_SYMBOLS)
    ratios = (shares / shares.mean()).iloc[:, :common].clip(0.5, 2)
    figure, bar = symbol_heat_map(ratios, "Times the mean", cmap="RdBu", norm=LogNorm(0.5, 2))
    bar.set_ticks([0.5, 1, 2], labels=["½", "1", "2"])
    bar.minorticks_off()
    text = (
        f"The {ratios.shape[1]} most frequent of {counts.shape[1]} {noun}s, the most frequent "
        "first. Blue is more frequent than in the mean of the dialects, and red less. "
        "The numbers are percentages."
    )
    shaded = distinct_headings(counts.index, [noun])
    table = shares.T.set_axis(shaded, axis=1).rename_axis(noun).reset_index()
    title = f"{noun.capitalize()} frequencies"
    return Block("phone-frequencies", title, text, figure, table, shaded)


def _stability(halves: Values, dialects: list[str], noun: str, by_speaker: bool) -> Block:
    distances = 50 * cdist(halves[:, 0], halves[:, 1], "cityblock")
    between = (distances + distances.T) / 2 + np.diag(np.full(len(dialects), np.inf))
    table = pd.DataFrame(
        {
            "dialect": dialects,
            "distance between its halves (%)": distances.diagonal(),
            "nearest dialect": np.take(dialects, between.argmin(axis=1)),
            "distance to that (%)": between.min(axis=1),
        }
    )
    figure, grid = subplots(
        len(dialects), 2.3, 2.3, ncols=4 if len(dialects) % 3 else 3, sharex=True, sharey=True
    )
    for axes, dialect, (first, second) in zip(grid, dialects, 100 * halves, strict=True):
        diagonal(axes)
        axes.scatter(first, second, 12, COLOURS[0])
        axes.set_title(format_label(dialect), size=10)
    figure.supxlabel("Share in one half (%)", size=10)
    figure.supylabel("In the other half (%)", size=10)
    stable = int((distances.diagonal() < between.min(axis=1)).sum())
    text = (
        f"Each dialect's {'speakers' if by_speaker else 'rows'} are dealt into two halves, and a "
        f"dot is a {noun}. Dots on the line mean stable transcriptions. For {stable} of "
        f"{len(dialects)} dialects, the halves are closer to each other than to any other "
        f"dialect's. A distance is the share of {noun}s that would have to change."
    )
    return Block("stability", "Stability between halves", text, figure, table)
