"""What the pages share: their frame, their HTML, their errors and how they are started."""

import contextlib
import functools
import html
import importlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import gradio as gr
import jinja2
from starlette.middleware import Middleware

from dialect_hub.app.uploads import MAX_UPLOAD_BYTES, Uploads
from dialect_hub.errors import DialectHubError

MAX_CHARACTERS = 20_000
IN_TURN: dict[str, Any] = {"concurrency_id": "model", "show_progress": "hidden"}
"""The options of every event that uses the model."""

_MAX_WAITING = 100
_FONTS = ["system-ui", "sans-serif"]  # with Gradio's own, one word can be drawn in two fonts


@dataclass(frozen=True)
class App:
    """A running demo. ``close`` stops it."""

    url: str
    blocks: gr.Blocks
    uploads: Uploads

    def close(self) -> None:
        """Stop the server."""
        self.blocks.close(verbose=False)


def frame(title: str) -> tuple[gr.Blocks, Uploads]:
    """An empty page, and the place for its uploads."""
    blocks = gr.Blocks(title=title, analytics_enabled=False)
    return blocks, Uploads(blocks.GRADIO_CACHE)


def launch(blocks: gr.Blocks, uploads: Uploads, host: str, port: int | None) -> App:
    """Start a page, with everything off that would store requests or open it more widely."""
    if port is not None and not 0 < port < 65536:
        raise DialectHubError("--port takes a number from 1 to 65535.")
    with contextlib.suppress(ImportError):  # Gradio would try while the first visitor waits
        importlib.import_module("matplotlib.pyplot")
    try:
        _, url, _ = blocks.queue(max_size=_MAX_WAITING, api_open=False).launch(
            server_name=host,
            server_port=port,
            app_kwargs={"middleware": [Middleware(uploads.middleware)]},
            max_file_size=MAX_UPLOAD_BYTES,
            css=render("page.css"),
            theme=gr.themes.Default(font=_FONTS, font_mono=["ui-monospace", "monospace"]),
            footer_links=["api"],
            prevent_thread_lock=True,
            quiet=True,
            inline=False,
            share=False,
            run_history=False,
            enable_monitoring=False,
            ssr_mode=False,
            mcp_server=False,
            num_workers=0,
        )
    except OSError as error:
        raise DialectHubError(
            f"Cannot listen on {host}, port {port or 7860}. Choose another --host or --port."
        ) from error
    return App(url, blocks, uploads)


def answer_on_click(
    button: gr.Button,
    answer: Callable[[str], Any],
    text: gr.Textbox,
    outputs: Sequence[Any],
    api_name: str,
) -> None:
    """The browser clears the old answer first, so that it is gone if no new one comes."""
    cleared = button.click(None, None, outputs, js=f"() => Array({len(outputs)}).fill(null)")
    cleared.then(answer, text, outputs, api_name=api_name, **IN_TURN)


def render(template: str, **values: Any) -> str:
    """Fill a template. Every value is escaped, so labels and transcriptions stay text."""
    return _environment().get_template(template).render(values)


def check_length(text: str) -> None:
    """Refuse pasted text that is over the limit."""
    if len(text) > MAX_CHARACTERS:
        raise DialectHubError(f"The text is over the limit of {MAX_CHARACTERS:,} characters.")


@contextlib.contextmanager
def shown_errors() -> Iterator[None]:
    """Show the visitor what they can put right."""
    try:
        yield
    except DialectHubError as error:
        raise gr.Error(html.escape(str(error)), print_exception=False) from None


@functools.cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("dialect_hub.app"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
