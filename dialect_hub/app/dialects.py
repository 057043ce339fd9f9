"""The page of a dialect model."""

import contextlib
from typing import Any

import gradio as gr
import numpy as np
import pandas as pd

from dialect_hub.app import page
from dialect_hub.app.uploads import MAX_UPLOAD_MB, Uploads
from dialect_hub.audio import SAMPLE_RATE, decode, stated_seconds
from dialect_hub.errors import AudioError, DialectHubError
from dialect_hub.identifier import DialectIdentifier
from dialect_hub.inference.answers import Identification

MAX_CLIP_S = 120
MAX_SPEAKER_S = 600
_KEPT_S = 3600
_MAX_STEPS = 8
_NOTHING_YET = "No clips yet"

Shown = tuple[dict[str, float] | None, str]
Clips = list[pd.DataFrame]


def dialect_page(identifier: DialectIdentifier) -> tuple[gr.Blocks, Uploads]:
    """Build the page. The networks are loaded now, so that no visitor waits for them."""
    takes_audio, takes_text = identifier.takes_audio, identifier.takes_text
    if takes_audio or not takes_text:  # a model that takes neither then says what is missing
        identifier.frontend.warm_up()
    blocks, uploads = page.frame("Dialect identifier")
    limits = {
        "megabytes": MAX_UPLOAD_MB,
        "clip_s": MAX_CLIP_S,
        "speaker_s": MAX_SPEAKER_S,
        "characters": page.MAX_CHARACTERS,
    }
    inputs = {"takes_audio": takes_audio, "takes_text": takes_text}
    with blocks:
        gr.HTML(page.render("dialects.html", dialects=identifier.dialects, **inputs, **limits))
        with gr.Row():
            left, right = gr.Column(scale=2), gr.Column(scale=3)
        with right:
            details = gr.HTML(elem_id="details", padding=False)
        ranking = gr.Label(label="Dialects", elem_id="ranking", render=False)
        with left:
            if takes_audio:
                _add_audio(identifier, uploads, [ranking, details])
            if takes_text:
                _add_text(identifier, [ranking, details])
            ranking.render()
    return blocks, uploads


def _add_audio(identifier: DialectIdentifier, uploads: Uploads, shown: list[Any]) -> None:
    def identify(clip: dict[str, Any] | None, earlier: Clips) -> tuple[Any, ...]:
        with page.shown_errors():
            content = uploads.take(clip["path"] if clip else "")
            try:
                _check_duration(content, sum(rows["duration_s"].sum() for rows in earlier))
            except AudioError as error:
                raise DialectHubError(f"Cannot read this clip: {error}.") from error
            clips = [*earlier, identifier.analyse(content)]
            answer = identifier.identify_speaker(clips, explain=True)
        steps = [step | {"until": f"{step['until_s']:.0f} s"} for step in answer.running]
        heard = f"{len(clips)} clip{'s' * (len(clips) > 1)}, {answer.duration_s:.1f} s"
        return *_show(answer, steps), heard, clips

    async def unchanged(path: str) -> str:
        return path

    clips = gr.State([], time_to_live=_KEPT_S)
    audio = gr.Audio(label="A clip", sources=["upload", "microphone"], editable=False, buttons=[])
    # Gradio would otherwise download whatever address a client gives in place of a file.
    audio.async_move_resource_to_block_cache = unchanged  # type: ignore[method-assign, assignment]
    with gr.Row(equal_height=True):
        heard = gr.HTML(_NOTHING_YET, elem_id="heard", min_height=40)
        forget = gr.Button("New speaker")
    in_turn: dict[str, Any] = {"concurrency_id": "model", "show_progress_on": heard}
    added = gr.on(
        [audio.upload, audio.stop_recording],
        identify,
        [audio, clips],
        [*shown, heard, clips],
        preprocess=False,
        api_name="identify",
        **in_turn,
    )
    for ended in (added.success, added.failure):
        ended(None, None, audio, js="() => null")
    forget.click(
        lambda: (None, "", _NOTHING_YET, []),
        None,
        [*shown, heard, clips],
        api_name="new_speaker",
        **in_turn,
    )


def _add_text(identifier: DialectIdentifier, shown: list[Any]) -> None:
    def identify(text: str) -> Shown:
        with page.shown_errors():
            page.check_length(text := text or "")
            answer = identifier.identify_transcription(text, explain=True)
        lines, steps = [line for line in text.splitlines() if line.strip()], []
        for count in _evenly_spaced(len(lines)):
            with contextlib.suppress(DialectHubError):  # the first lines alone may be unreadable
                so_far = identifier.identify_transcription(lines[: count + 1])
                if dialect := so_far.dialect:
                    step = {"dialect": dialect, "probability": so_far.probabilities[dialect]}
                    steps.append(step | {"until": f"line {count + 1}"})
        return _show(answer, steps)

    unit = "phones between spaces" if identifier.system.columns_ == ["phones"] else "text"
    text = gr.Textbox(label=f"A transcription: {unit}, one utterance a line", lines=4, max_lines=8)
    gr.Button("Identify", variant="primary").click(
        identify, text, shown, api_name="identify_transcription", concurrency_id="model"
    )


def _show(answer: Identification, steps: list[dict[str, Any]]) -> Shown:
    parts = answer.explanation.parts if answer.explanation else []
    # One extreme part should not make all the others look pale.
    strong = np.percentile([abs(part["support"]) for part in parts] or [0], 95) or 1.0
    details = page.render(
        "answer.html",
        answer=answer,
        steps=[steps[number] for number in _evenly_spaced(len(steps))],
        parts=[part | {"strength": np.clip(part["support"] / strong, -1, 1)} for part in parts],
    )
    return answer.probabilities or None, details


def _evenly_spaced(count: int) -> list[int]:
    """A few of the numbers below ``count``, evenly spaced and with the last."""
    return np.linspace(count - 1, 0, min(count, _MAX_STEPS)).round().astype(int)[::-1].tolist()


def _check_duration(content: bytes, earlier_s: float) -> None:
    """A header may lie or be silent, so the samples are counted, but only up to the limit."""
    too_long = DialectHubError(f"The clip is over the limit of {MAX_CLIP_S} seconds.")
    if (stated_seconds(content) or 0) > 10 * MAX_CLIP_S:
        raise too_long
    seconds = 0.0
    for block in decode(content):
        if (seconds := seconds + len(block) / SAMPLE_RATE) > MAX_CLIP_S:
            raise too_long
    if earlier_s + seconds > MAX_SPEAKER_S:
        raise DialectHubError(
            f"A speaker's clips may last {MAX_SPEAKER_S} seconds in all. Press New speaker."
        )
