"""The page of a stress model."""

import gradio as gr

from dialect_hub.app import page
from dialect_hub.app.uploads import Uploads
from dialect_hub.stress import StressMarker

_MAX_WORDS_LISTED = 200


def stress_page(marker: StressMarker) -> tuple[gr.Blocks, Uploads]:
    """Build the page: running text in, and the same text with its stresses out."""

    def mark(text: str) -> tuple[str, str]:
        with page.shown_errors():
            page.check_length(text := text or "")
            words = [word for word in marker.analyze(text, top=3) if word.alternatives]
            table = page.render("words.html", words=words, listed=_MAX_WORDS_LISTED)
            return marker.mark(text), table

    blocks, uploads = page.frame("Word stress")
    with blocks:
        gr.HTML(
            page.render(
                "stress.html", language=marker.language.name, characters=page.MAX_CHARACTERS
            )
        )
        with gr.Row():
            text = gr.Textbox(marker.language.example, label="Text", lines=5)
            marked = gr.Textbox(label="With stress marks", lines=5, buttons=["copy"])
        button = gr.Button("Mark", variant="primary")
        page.answer_on_click(button, mark, text, [marked, gr.HTML(elem_id="details")], "mark")
    return blocks, uploads
