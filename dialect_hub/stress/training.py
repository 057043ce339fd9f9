"""Training the default model."""

import logging
import os
from pathlib import Path

from dialect_hub.stress.evaluation import evaluate
from dialect_hub.stress.lexicons import Source, read_lexicon
from dialect_hub.stress.lookup import LexiconIndex
from dialect_hub.stress.marker import StressMarker
from dialect_hub.stress.persistence import STRESS_MODEL
from dialect_hub.stress.predictor import StressPredictor

log = logging.getLogger(__name__)


def train(
    lexicon: Source,
    out: str | os.PathLike[str] | None = None,
    *,
    language: str | Path | None = None,
    unchecked: bool = False,
    cross_validate: bool = False,
    seed: int = 0,
    credit: str | None = None,
    license: str | None = None,
) -> StressMarker:
    """Train on a lexicon, and write the model to ``out`` if that is given.

    Its card gives ``credit``, ``license`` and, with ``cross_validate``, the error on unseen lemmas.
    """
    if out is not None:
        STRESS_MODEL.output(Path(out).expanduser()).check()
    lexicon = read_lexicon(lexicon, language, unchecked)
    rows, families = len(lexicon.rows), len(set(lexicon.families))
    about = {
        "lexicon": lexicon.name,
        "rows": rows,
        "families": families,
        "tagged": bool(lexicon.tags.any()),
        "left_out": lexicon.left_out,
        "seed": seed,
        "credits": [{"credit": credit, "license": license}],
        "evaluation": evaluate(lexicon, seed=seed) if cross_validate else None,
    }
    log.info("Training on %s rows of %s lemma families.", f"{rows:,}", f"{families:,}")
    marker = StressMarker(
        lexicon.language, LexiconIndex.of(lexicon), StressPredictor.fit(lexicon, seed), about
    )
    if out is not None:
        marker.save_pretrained(out)
        log.info("Wrote the model to %s.", out)
    return marker
