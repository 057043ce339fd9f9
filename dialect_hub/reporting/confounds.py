"""What else than the dialect a score may come from."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from dialect_hub.evaluation.confounds import confound_table
from dialect_hub.reporting.page import Block, distinct_headings


def confound_blocks(confounds: dict[str, dict[str, Any]], method: str) -> Iterator[Block]:
    """The findings of ``measure_confounds``. ``method`` names the system and the rows."""
    if not confounds:
        return
    text = (
        "A system can learn a transcriber or a microphone in place of a dialect. “Gives the "
        "dialect” is the share of speakers whose dialect is the commonest one for their value. "
        "The next column is the macro F1 on values that training never saw. It also falls because "
        "there is less to train on. The last column says how well the value itself is recognized "
        f"from the speech of one dialect. {method}"
    )
    yield Block("confounds", "What each column gives away", text, table=confound_table(confounds))
    counts = pd.concat(
        {name: pd.DataFrame(one["alignment"]["counts"]).T for name, one in confounds.items()},
        names=["column", "value"],
    )
    shaded = distinct_headings(counts.columns, ["column", "value"])
    table = counts.set_axis(shaded, axis=1).reset_index()
    text = (
        "The number of speakers with each value and dialect. Without speaker ids, recordings or "
        "rows are counted. Ideally, every value is spread over the dialects in the same way."
    )
    yield Block("alignment", "Values by dialect", text, None, table, shaded, "column")
