"""PocketSphinx's all-phone decoder: 39 phones of American English, with no download."""

import functools
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

from dialect_hub.cores import own_cores
from dialect_hub.recognizers.ctc import Frames, Vocabulary

Key = TypeVar("Key")

_PHONES = (
    "AA AE AH AO AW AY B CH D DH EH ER EY F G HH IH IY JH "
    "K L M N NG OW OY P R S SH T TH UH UW V W Y Z ZH"
).split()


class SphinxNetwork:
    """Gives frames as a CTC network would. It has no confidences and no hidden states."""

    vocabulary = Vocabulary(["", "|", *_PHONES], blank=0, frame_s=0.01)

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def run(
        self, pieces: Iterable[tuple[Key, NDArray[np.float32]]]
    ) -> Iterator[tuple[Key, Frames]]:
        """The decoder holds Python's lock, so it runs in a process for each core."""
        pieces = iter(pieces)
        with Parallel(own_cores(), batch_size=1) as parallel:
            while batch := list(itertools.islice(pieces, 16 * own_cores())):
                results = parallel(delayed(_decode)(self._folder, samples) for _, samples in batch)
                yield from zip([key for key, _ in batch], results, strict=True)


def _decode(folder: Path, samples: NDArray[np.float32]) -> Frames:
    decoder = _decoder(folder)
    decoder.reinit_feat()  # otherwise its noise estimate carries over from the piece before
    decoder.start_utt()
    decoder.process_raw(
        (samples * (30_000 / np.abs(samples).max())).astype(np.int16).tobytes(), full_utt=True
    )
    decoder.end_utt()
    ids = np.zeros(len(samples) // 160 + 1, np.intp)
    for segment in decoder.seg() or ():
        # A phone lasts three frames or more, so blanks are left between repeats. Noises are pauses.
        ids[segment.start_frame] = 2 + _PHONES.index(segment.word) if segment.word in _PHONES else 1
    return Frames(ids, np.full(len(ids), np.nan, np.float32), None)


@functools.cache
def _decoder(folder: Path) -> Any:
    from pocketsphinx import Decoder

    return Decoder(
        hmm=str(folder / "en-us"),
        allphone=str(folder / "en-us-phone.lm.bin"),
        lm=None,
        dict=None,
        lw=2.0,
        beam=1e-20,
        pbeam=1e-20,
        loglevel="FATAL",
    )
