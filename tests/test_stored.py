"""What a release stored must open in every later one. The files in stored/ are never rewritten.

Their rows are synthetic. A new format version gets a folder of its own beside them.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from datasets import load_dataset

from dialect_hub import DialectIdentifier

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize(
    "model", sorted(STORED.glob("v*/models/*")), ids=lambda path: f"{path.parts[-3]}-{path.name}"
)
def test_a_stored_model_gives_its_old_answers_on_a_stored_dataset(model):
    version = model.parents[1]
    rows = load_dataset(str(version / "dataset"))["train"].to_pandas()
    rows["cepstra"] = [np.sin(np.arange(50 * 13) * (n + 1) / 7).reshape(50, 13) for n in rows.index]
    expected = json.loads((version / "expected.json").read_text())[model.name]
    found = DialectIdentifier.from_pretrained(model).system.predict_proba(rows)
    np.testing.assert_allclose(found, expected, atol=1e-4)
