"""Any recording as a stream of 16 kHz mono blocks."""

import io
import os
from collections.abc import Iterator

import av
import numpy as np
from numpy.typing import NDArray

from dialect_hub.errors import AudioError

SAMPLE_RATE = 16_000
_SUFFIXES = frozenset(
    ".3gp .aac .aif .aifc .aiff .amr .au .caf .flac .m4a .mka .mkv .mov .mp2 .mp3 .mp4 .oga .ogg "
    ".opus .sph .w64 .wav .wave .webm .wma .wv".split()
)
_BLOCK_S = 10
_LOUDEST = 1e12  # full scale is 1, and 2e9 where 32-bit integers were written as floats

Samples = NDArray[np.float32]


def is_audio(name: str) -> bool:
    """Whether a file's name ends like a recording's."""
    return os.path.splitext(name)[1].lower() in _SUFFIXES


def decode(source: str | bytes, channel: int | None = None) -> Iterator[Samples]:
    """Yield a recording as blocks of about ten seconds, so memory does not grow with its length.

    ``source`` is a path or a file's content. ``channel`` picks one channel, counted from 0;
    without it the channels are mixed.
    """
    empty = True
    try:
        for block in _resampled(source):
            if not (np.abs(block) < _LOUDEST).all():
                raise AudioError("it holds NaN, infinite or absurd samples; export it again")
            if channel is not None and channel >= len(block):
                raise AudioError(f"it has no channel {channel}; channels are counted from 0")
            empty = False
            yield _mix(block) if channel is None else block[channel]
    except OSError as error:
        raise AudioError(f"it cannot be opened ({error.strerror})") from error
    except (av.FFmpegError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise AudioError(f"it is damaged or not audio ({reason}); export it again") from error
    if empty:
        raise AudioError("it holds no samples")


def stated_seconds(source: str | bytes) -> float | None:
    """The length that a file's header states, if it has one. Good for estimates only."""
    try:
        with _open(source) as container:
            return container.duration / av.time_base if container.duration else None
    except (OSError, av.FFmpegError):
        return None


def _open(source: str | bytes) -> "av.container.InputContainer":
    # A playlist passes for a recording. The whitelist keeps FFmpeg from fetching its entries, and
    # from reading this machine's files for someone who sent only bytes.
    sent = isinstance(source, bytes)
    file = io.BytesIO(source) if isinstance(source, bytes) else os.path.abspath(source)
    allowed = {"protocol_whitelist": "none" if sent else "file"}
    return av.open(file, "r", metadata_errors="ignore", container_options=allowed)


def _resampled(source: str | bytes) -> Iterator[Samples]:
    """Yield blocks of shape (channels, samples)."""
    with _open(source) as container:
        if not container.streams.audio:
            raise AudioError("it has no audio track")
        # Packed samples: PyAV miscounts the planes of planar frames with eight channels or more.
        # More threads gain nothing, and would stay until the garbage collector finds the graph.
        resampler = av.AudioResampler("flt", rate=SAMPLE_RATE, threads=1)
        for frame in _long_frames(container.decode(audio=0)):
            for out in resampler.resample(frame):
                yield np.asarray(out.to_ndarray(), np.float32).reshape(out.samples, -1).T


def _long_frames(frames: Iterator[av.AudioFrame]) -> Iterator[av.AudioFrame | None]:
    """Join a codec's short frames, which saves most of the Python calls; None ends the stream."""
    fifo = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        fifo.write(frame)
        if fifo.samples >= _BLOCK_S * frame.sample_rate:
            yield fifo.read()
    if fifo.samples:
        yield fifo.read()
    yield None


def _mix(block: Samples) -> Samples:
    """Average the channels, turning over any that would cancel the loudest."""
    if len(block) == 1:
        return block[0]
    products = np.einsum("ct,dt->cd", block, block)
    energy = products.diagonal()
    loudest = energy.argmax()
    opposed = products[loudest] < -0.5 * np.sqrt(energy * energy[loudest])
    weights = np.where(opposed, -1, 1).astype(np.float32) / len(block)
    mixed: Samples = np.einsum("c,ct->t", weights, block)
    return mixed
