"""The demo, over HTTP and in headless Chromium."""

import contextlib
import secrets
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import numpy as np
import pytest
from browser import CHROMIUM, chromium, upload
from builders import dialect_sound, phone_rows, write_audio
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError

from dialect_hub import DialectHubError, serve, train
from dialect_hub.app import dialects
from dialect_hub.app.uploads import MAX_UPLOAD_BYTES

ODD_LABEL = "<img src=x onerror=alert(1)> ${alert(2)} {{a}}"
in_a_browser = pytest.mark.skipif(not CHROMIUM, reason="no Chromium on the PATH or in $CHROMIUM")


@pytest.fixture(scope="module")
def model(transcriptions):
    return train(transcriptions, system="phone-states")


@pytest.fixture(scope="module")
def app(model):
    with contextlib.closing(serve(model, block=False)) as running:
        yield running


@pytest.fixture(scope="module")
def text_model():
    return train(phone_rows().replace({"dialect0": ODD_LABEL}), system="ngram")


@pytest.fixture(scope="module")
def text_app(text_model):
    with contextlib.closing(serve(text_model, block=False)) as running:
        yield running


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    sounds = [dialect_sound(("High", "Low")[n % 2], 2, 100 + n) for n in range(8)]
    return [
        write_audio(folder / f"{n}.wav", sound, codec="pcm_s16le") for n, sound in enumerate(sounds)
    ]


def visitor(app):
    return contextlib.closing(Client(app.url, verbose=False, analytics_enabled=False))


def ranking(answer):
    return {entry["label"]: entry["confidence"] for entry in answer[0]["confidences"]}


def identify(client, file):
    return ranking(client.predict(handle_file(file), api_name="/identify"))


def test_eight_visitors_at_once_each_get_the_librarys_answer_on_their_own_clips(app, model, clips):
    def visit(n):
        with visitor(app) as client:  # everyone's second clip is the very same file
            return identify(client, clips[n]), identify(client, clips[0])

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(visit, range(8)))
    for clip, (first, second) in zip(clips, answers, strict=True):
        assert first == model.identify(clip).probabilities
        assert second == model.identify_speaker([clip, clips[0]]).probabilities
    assert len({first["High"] for first, _ in answers}) == 8
    assert len(app.uploads) == 0


def test_a_refused_clip_changes_nothing_and_a_new_speaker_starts_afresh(
    app, model, clips, tmp_path, monkeypatch
):
    monkeypatch.setattr(dialects, "MAX_SPEAKER_S", 5)
    (tmp_path / "text.wav").write_text("no audio")
    write_audio(tmp_path / "long.flac", np.zeros(121 * 8000), 8000, "flac")
    with visitor(app) as client:
        identify(client, clips[0])
        for name, message in (("text.wav", "not audio"), ("long.flac", "120 seconds")):
            with pytest.raises(AppError, match=message):
                identify(client, tmp_path / name)
        assert identify(client, clips[1]) == model.identify_speaker(clips[:2]).probabilities
        with pytest.raises(AppError, match="seconds in all"):
            identify(client, clips[2])
        client.predict(api_name="/new_speaker")
        assert identify(client, clips[2]) == model.identify(clips[2]).probabilities
        client.predict(api_name="/new_speaker")
        silence = handle_file(write_audio(tmp_path / "silence.wav", np.zeros(16_000)))
        assert "no speech" in client.predict(silence, api_name="/identify")[1]


def test_an_upload_is_limited_and_is_neither_stored_nor_served(app):
    address, content = f"{app.url}gradio_api/upload", secrets.token_bytes(2 << 20)
    (name,) = httpx2.post(address, files={"files": ("anna.wav", content)}).json()
    assert httpx2.get(f"{app.url}gradio_api/file={name}").status_code == 404
    assert not Path(name).exists()
    assert not list(Path(app.blocks.GRADIO_CACHE).rglob("anna.wav"))
    assert app.uploads.take(name) == content
    large = httpx2.Request("POST", address, files={"files": bytes(MAX_UPLOAD_BYTES + 5000)})
    headers = {"Content-Type": large.headers["Content-Type"]}
    for body in (large.read(), iter([large.read()])):  # with its length stated, and without
        assert httpx2.post(address, content=body, headers=headers).status_code == 413
    assert len(app.uploads) == 0


def test_a_visitor_cannot_have_the_server_read_or_fetch_other_audio(
    app, clips, hub, tmp_path, monkeypatch
):
    monkeypatch.chdir(clips[0].parent)
    (tmp_path / "list.wav").write_text(f"ffconcat version 1.0\nfile {clips[0].name}\n")
    with visitor(app) as client:
        with pytest.raises(AppError, match="Cannot read"):
            identify(client, tmp_path / "list.wav")
        with pytest.raises(AppError, match="Upload it again"):
            identify(client, f"{hub.url}/clip.wav")
    assert not hub.requests


def test_the_demo_is_on_loopback_with_analytics_off(app, text_model):
    assert app.url.startswith("http://127.0.0.1:")
    assert not httpx2.get(f"{app.url}config").json()["analytics_enabled"]
    with pytest.raises(DialectHubError, match="another --host or --port"):
        serve(text_model, port=app.blocks.server_port, block=False)


def test_pasted_transcriptions_get_the_librarys_answer(text_app, text_model):
    text = "\n".join(phone_rows(seed=3)["phones"][-3:])
    with visitor(text_app) as client:
        answer = client.predict(text, api_name="/identify_transcription")
        assert ranking(answer) == text_model.identify_transcription(text).probabilities
        assert "line 3" in answer[1]
        with pytest.raises(AppError, match="20,000 characters"):
            client.predict("a " * 10_001, api_name="/identify_transcription")


@in_a_browser
def test_uploading_and_recording_in_a_browser(app, model, clips):
    with chromium(microphone=clips[1]) as browser:
        page, asked = browser.new_page(), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(app.url)
        page.set_input_files(
            "input[type=file]", {"name": "a.wav", "mimeType": "audio/wav", "buffer": b"no audio"}
        )
        page.get_by_text("Cannot read this clip").wait_for()
        upload(page, clips[1], 1)
        upload(page, clips[3], 2)
        answer = model.identify_speaker([clips[1], clips[3]], explain=True)
        assert f"{answer.probabilities['Low']:.0%}" in page.inner_text("#ranking")
        shown = page.locator(".evidence mark").all_text_contents()
        assert shown == [part["phones"] for part in answer.explanation.parts]
        assert page.locator(".step").count() == len(answer.running)
        page.get_by_label("Record audio").click()
        page.get_by_role("button", name="Record", exact=True).click()
        page.wait_for_timeout(1500)
        page.get_by_role("button", name="Stop", exact=True).first.click()
        page.get_by_text("3 clips").wait_for()
        page.get_by_role("button", name="New speaker").click()
        page.get_by_text("No clips yet").wait_for()
        assert "Evidence" not in page.inner_text("#details")
    assert [url for url in asked if not url.startswith((app.url, "blob:", "data:"))] == []


@in_a_browser
def test_labels_and_pasted_text_stay_text_in_a_browser(text_app):
    with chromium() as browser:
        page, dialogs = browser.new_page(), []
        page.on("dialog", lambda dialog: (dialogs.append(dialog.message), dialog.dismiss()))
        page.goto(text_app.url)
        page.get_by_role("textbox").fill("a a a a a a a a <i>x</i>")
        page.get_by_role("button", name="Identify").click()
        page.get_by_text("Evidence", exact=True).wait_for()
        assert ODD_LABEL in page.inner_text("#details")
        assert ODD_LABEL in page.inner_text("#ranking")
        assert "<i>x</i>" in page.inner_text(".evidence")
        assert (dialogs, page.locator("img[src=x]").count()) == ([], 0)
