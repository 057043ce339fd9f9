"""The running demo: one 10 s clip, and eight visitors at once.

The baseline is a plain Gradio app that only transcribes, with stock transformers. ``--screenshot``
names a PNG file to write.
"""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from common import arguments, timed, transcribed
from gradio_client import Client, handle_file

import dialect_hub
from dialect_hub.audio import SAMPLE_RATE, decode

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browser import chromium, upload
from builders import write_audio

PLAIN = """
import gradio, torch, transformers
name = "facebook/wav2vec2-base-960h"
model = transformers.AutoModelForCTC.from_pretrained(name)
processor = transformers.AutoProcessor.from_pretrained(name)

@torch.inference_mode()
def identify(audio):
    inputs = processor(audio[1].astype("float32"), sampling_rate=audio[0], return_tensors="pt")
    return processor.batch_decode(model(**inputs).logits.argmax(-1))[0]

app = gradio.Interface(identify, "audio", "text", api_name="identify", flagging_mode="never")
print(app.launch(prevent_thread_lock=True, quiet=True)[1], flush=True)
app.block_thread()
"""


@contextlib.contextmanager
def running(*command):
    environment = os.environ | {"GRADIO_ANALYTICS_ENABLED": "False"}
    options = {"stdout": subprocess.PIPE, "text": True, "env": environment}
    with subprocess.Popen([sys.executable, *command], **options) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


def visit(url, clip, together=None):
    with contextlib.closing(Client(url, verbose=False, analytics_enabled=False)) as client:
        if together:
            together.wait()
        return timed(lambda: client.predict(handle_file(clip), api_name="/identify"))


def report(title, seconds):
    print(f"{title}: median {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s")


def measure(name, url, clips):
    """Returns the answers of the eight visitors."""
    report(f"{name}, one visitor", [visit(url, clip)[0] for clip in clips])
    together = threading.Barrier(len(clips))
    with ThreadPoolExecutor(len(clips)) as pool:
        seconds, answers = zip(*pool.map(lambda c: visit(url, c, together), clips), strict=True)
    report(f"{name}, eight at once", seconds)
    return answers


def in_the_browser(url, clips, recording, screenshot):
    with chromium() as browser:
        seconds = []
        for clip in clips:
            page = browser.new_page(viewport={"width": 1200, "height": 990})
            page.goto(url)
            page.get_by_role("button", name="Add files").wait_for()
            page.wait_for_timeout(1000)
            seconds.append(timed(lambda page=page, clip=clip: upload(page, clip, 1))[0])
            page.get_by_role("button", name="New speaker").click()
            page.get_by_text("No clips yet").wait_for()
        report("ours, in Chromium", seconds)
        if screenshot:
            upload(page, recording, 1)
            page.wait_for_timeout(1000)
            page.screenshot(path=screenshot)


def main():
    args = arguments(__doc__, screenshot="")
    rows = transcribed(args)
    held_out = rows[rows["fold"] == "0"].drop_duplicates("dialect")["audio"].tolist()[:8]
    with tempfile.TemporaryDirectory() as scratch:
        model = dialect_hub.train(rows, Path(scratch, "model"), "fusion", where=["fold!=0"])
        starts = [np.concatenate(list(decode(file)))[: 10 * SAMPLE_RATE] for file in held_out]
        clips = [
            write_audio(Path(scratch, f"{n}.wav"), samples, codec="pcm_s16le")
            for n, samples in enumerate(starts)
        ]
        with running("-m", "dialect_hub", "serve", Path(scratch, "model")) as url:
            answers = measure("ours", url, clips)
            in_the_browser(url, clips, held_out[0], args.screenshot)
        shown = [{one["label"]: one["confidence"] for one in a[0]["confidences"]} for a in answers]
        same = sum(model.identify(c).probabilities == p for c, p in zip(clips, shown, strict=True))
        print(f"{same} of {len(clips)} visitors got the library's probabilities for their clip")
        os.environ["GRADIO_TEMP_DIR"] = scratch
        with running("-c", PLAIN) as url:
            visit(url, clips[0])
            measure("plain", url, clips)


if __name__ == "__main__":
    main()
