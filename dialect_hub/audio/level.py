"""Taking the recording's gain out of a piece of sound."""

import numpy as np
from numpy.typing import NDArray

from dialect_hub.audio.decoding import Samples

_SPEECH_LEVEL = 0.05


def at_level(samples: NDArray[np.floating], level: float = _SPEECH_LEVEL) -> Samples:
    """The samples without their mean, at this root mean square. Silence stays silent."""
    centred = samples - samples.mean(dtype=float)
    return np.asarray(centred * (level / max(centred.std(), 1e-10)), np.float32)
