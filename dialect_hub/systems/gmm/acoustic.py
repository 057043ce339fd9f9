"""What the systems over cepstra share."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from dialect_hub.errors import DialectHubError
from dialect_hub.systems.base import System, check_setting
from dialect_hub.systems.gmm.frames import FEATURES, Frames, make_frames
from dialect_hub.systems.gmm.mixture import Mixture, expect, grow, maximize

MOST_COMPONENTS = 2048
_SAMPLED_FRAMES_A_COMPONENT, _FEWEST_SAMPLED_FRAMES = 400, 100_000


class AcousticSystem(System):
    """Reads ``cepstra``: for each row an array of shape (frames, 13), or None for silence."""

    components: int
    features: str
    sdc: Sequence[int]
    iterations: int
    device: str
    seed: int

    def reads(self, rows: pd.DataFrame) -> list[str]:
        return ["cepstra"]

    def _frames(self, rows: pd.DataFrame) -> Iterator[Frames]:
        for cepstra in rows["cepstra"]:
            yield make_frames(
                cepstra if isinstance(cepstra, np.ndarray) else np.empty((0, 13)),
                self.features,
                self.sdc,
            )

    def _train_mixture(self, rows: pd.DataFrame) -> Mixture:
        """Grow a mixture on a sample of bounded size, then re-estimate it on all frames."""
        check_setting(
            self, "components", 1 <= self.components <= MOST_COMPONENTS, f"1 to {MOST_COMPONENTS}"
        )
        check_setting(self, "features", self.features in FEATURES, " or ".join(FEATURES))
        check_setting(
            self,
            "sdc",
            len(self.sdc) == 4 and min(self.sdc) > 0 and self.sdc[0] <= 13,
            "like 7,1,3,7",
        )
        check_setting(self, "device", self.device in ("cpu", "cuda"), "cpu or cuda")
        wanted = max(_FEWEST_SAMPLED_FRAMES, _SAMPLED_FRAMES_A_COMPONENT * self.components)
        sample, count = [], 0
        for frames in self._frames(rows.sample(frac=1, random_state=self.seed)):
            sample.append(frames[::2].copy())  # neighbouring frames say much the same
            if (count := count + len(sample[-1])) >= wanted:
                break
        if not count:
            raise DialectHubError("A dialect's recordings hold no speech to train a mixture on.")
        mixture = grow(np.concatenate(sample), self.components, self.iterations, self.device)
        return maximize(expect(mixture, self._frames(rows), self.device))
