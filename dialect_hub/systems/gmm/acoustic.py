"""What the systems over cepstra share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dialect_hub.errors import DialectHubError
from dialect_hub.systems.base import System, check_setting
from dialect_hub.systems.checks import check_array, check_value
from dialect_hub.systems.gmm.frames import FEATURES, Frames, make_frames
from dialect_hub.systems.gmm.mixture import Mixture, expect, grow, maximize

MAX_COMPONENTS = 2048
USUAL_COMPONENTS = [16, 32, 64, 128, 256]
_MAX_SDC_REACH = 1000
_SAMPLED_FRAMES_A_COMPONENT, _MIN_SAMPLED_FRAMES = 400, 100_000


@dataclass(kw_only=True, eq=False, repr=False)
class AcousticSystem(System):
    """Reads ``cepstra``: for each row an array of shape (frames, 13), its stored bytes, or None."""

    components: int = 256
    features: str = "sdc"
    sdc: Sequence[int] = (7, 1, 3, 7)
    iterations: int = 5
    device: str = "cpu"
    seed: int = 0

    def reads(self, rows: pd.DataFrame) -> list[str]:
        return ["cepstra"]

    def _frames(self, rows: pd.DataFrame) -> Iterator[Frames]:
        for cepstra in rows["cepstra"]:
            if not isinstance(cepstra, np.ndarray):
                cepstra = np.frombuffer(b"" if pd.isna(cepstra) else cepstra, "<f2").reshape(-1, 13)
            yield make_frames(cepstra, self.features, self.sdc)

    def _check_settings(self) -> None:
        valid = 1 <= self.components <= MAX_COMPONENTS
        check_setting(self, "components", valid, f"1 to {MAX_COMPONENTS}")
        check_setting(self, "features", self.features in FEATURES, " or ".join(FEATURES))
        valid = len(self.sdc) == 4 and 0 < min(self.sdc) <= max(self.sdc) < _MAX_SDC_REACH
        check_setting(self, "sdc", valid and self.sdc[0] <= 13, "like 7,1,3,7")

    def _check_mixture(self, parts: Sequence[Any]) -> tuple[int, ...]:
        """The shape of a loaded mixture's means."""
        self._check_settings()
        width = make_frames(np.empty((0, 13)), self.features, self.sdc).shape[1]
        weights, means, variances = parts
        check_array(weights, "a mixture's weights", self.components)
        shape = check_array(means, "a mixture's means", self.components, width)
        check_array(variances, "a mixture's variances", *shape)
        check_value((weights > 0).all() and (variances > 0).all(), "a mixture")
        return shape

    def _train_mixture(self, rows: pd.DataFrame) -> Mixture:
        """Grow a mixture on a sample of bounded size, then re-estimate it on all frames."""
        self._check_settings()
        check_setting(self, "device", self.device in ("cpu", "cuda"), "cpu or cuda")
        wanted = max(_MIN_SAMPLED_FRAMES, _SAMPLED_FRAMES_A_COMPONENT * self.components)
        sample, count = [], 0
        for frames in self._frames(rows.sample(frac=1, random_state=self.seed)):
            sample.append(frames[::2].copy())  # neighbouring frames say much the same
            if (count := count + len(sample[-1])) >= wanted:
                break
        if not count:
            raise DialectHubError("A dialect's recordings hold no speech to train a mixture on.")
        mixture = grow(np.concatenate(sample), self.components, self.iterations, self.device)
        return maximize(expect(mixture, self._frames(rows), self.device))
