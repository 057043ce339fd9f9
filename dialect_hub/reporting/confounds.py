"""What else than the dialect a score may come from."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from dialect_hub.evaluation.confounds import confound_table, within_dialect_table
from dialect_hub.reporting.page import Block, distinct_headings


def confound_blocks(confounds: dict[str, dict[str, Any]], method: str) -> Iterator[Block]:
    """The findings of ``measure_confounds``. ``method`` names the system and the rows."""
    if not confounds:
        return
    text = (
        "A system can learn a transcriber or a microphone in place of a dialect. “Gives the "
        "dialect” is the share of speakers whose dialect is the commonest one for their value. "
        "“Held out” is the macro F1 on values that training never saw. It also falls because there "
        "is less to train on, so a large fall has a control, in which as many speakers are held "
        f"out at random. A score well below its control shows a confound. {method}"
    )
    yield Block("confounds", "Holding values out", text, table=confound_table(confounds))
    within = within_dialect_table(confounds)
    text = (
        "Here a system learns the column's values in place of the dialect, from the speakers of "
        "one dialect, and is tested on others. A score above chance means that the column leaves "
        "a trace in the data. The test needs a dialect in which two values have two speakers each"
        f"{'.' if len(within) else ', and there is none.'}"
    )
    yield Block("within-dialect", "Recognizing a column within a dialect", text, table=within)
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
