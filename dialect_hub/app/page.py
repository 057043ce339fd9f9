"""What the pages share: their frame, their HTML, their errors and how they are started."""

import contextlib
import functools
import html
import importlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import gradio as gr
import jinja2
from starlette.middleware import Middleware

from dialect_hub.app.uploads import MAX_UPLOAD_BYTES, Uploads
from dialect_hub.errors import DialectHubError

MAX_CHARACTERS = 20_000
_MAX_WAITING = 100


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
    importlib.import_module("matplotlib.pyplot")  # or Gradio does, while the first visitor waits
    try:
        _, url, _ = blocks.queue(max_size=_MAX_WAITING, api_open=False).launch(
            server_name=host,
            server_port=port,
            app_kwargs={"middleware": [Middleware(uploads.middleware)]},
            max_file_size=MAX_UPLOAD_BYTES,
            css=render("page.css"),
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
