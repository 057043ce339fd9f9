"""The page of a dialect model or a location model."""

import contextlib

import gradio as gr

from dialect_hub.app import page
from dialect_hub.app.recordings import add_recordings
from dialect_hub.app.transcriptions import add_transcriptions
from dialect_hub.app.uploads import Uploads
from dialect_hub.identifier import DialectIdentifier


def dialect_page(identifier: DialectIdentifier) -> tuple[gr.Blocks, Uploads]:
    """Build the page. The networks are loaded now, so that no visitor waits for them."""
    takes_audio, takes_text = identifier.takes_audio, identifier.takes_text
    if takes_audio or not takes_text:  # a model that takes neither then says what is missing
        identifier.frontend.warm_up()
    section = gr.Tab if takes_audio and takes_text else contextlib.nullcontext
    blocks, uploads = page.frame("Dialect identifier")
    with blocks:
        gr.HTML(page.render("dialects.html", model=identifier))
        if takes_audio:
            with section("Recordings"):
                add_recordings(identifier, uploads)
        if takes_text:
            with section("Transcription"):
                add_transcriptions(identifier)
    return blocks, uploads
