"""A feature and a system from outside the package, one class each."""

import numpy as np
import pyarrow as pa
from builders import dialect_sound, run_cli, write_audio
from scipy import sparse

from dialect_hub import DialectIdentifier, Feature, evaluate, train
from dialect_hub.systems import System


class ZeroCrossings(Feature):
    fields = {"crossing_rate": pa.float64()}

    def compute(self, samples):
        return {"crossing_rate": float(np.mean(np.diff(samples > 0)))}


class NearestRate(System):
    def reads(self, rows):
        return ["crossing_rate"]

    def _fit(self, rows, labels, speakers):
        self.means_ = rows["crossing_rate"].groupby(labels).mean().to_numpy()

    def _statistics(self, rows):
        rates = rows["crossing_rate"].astype(float)
        return sparse.csr_array(np.column_stack([rates.notna(), rates.fillna(0)]))

    def _scores(self, statistics):
        count, total = statistics.toarray().T
        return -10 * np.abs((total / np.maximum(count, 1))[:, None] - self.means_)


def test_they_train_save_load_and_identify_alone_and_in_a_fusion(corpus, tmp_path):
    clip = write_audio(tmp_path / "new.wav", dialect_sound("High", 13, 77))
    for system, settings in (("NearestRate", {}), ("fusion", {"systems": [NearestRate()]})):
        train(corpus, tmp_path / "model", system, settings=settings, where=["fold!=0"])
        model = DialectIdentifier.from_pretrained(tmp_path / "model")
        answer = model.identify(clip, explain=True)
        assert (answer.dialect, answer.explanation.dialect) == ("High", "High")
        assert evaluate(model, corpus, where=["fold=0"])["by_speaker"]["accuracy"] == 1
    refusal = run_cli("identify", tmp_path / "model", clip, ok=False).stderr
    assert "'NearestRate'; import the module that defines it" in refusal
