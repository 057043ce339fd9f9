"""The demo, over HTTP and in headless Chromium."""

import contextlib
import dataclasses
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import numpy as np
import pytest
from browser import CHROMIUM, chromium, upload
from builders import dialect_sound, phone_rows, write_audio
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from test_location import continuum

from dialect_hub import DialectHubError, DialectIdentifier, serve, train
from dialect_hub.app.answers import render_answer
from dialect_hub.app.uploads import MAX_UPLOAD_BYTES

ODD_LABEL = "<img src=x onerror=alert(1)> ${alert(2)} {{a}} " + "long" * 20
PHONE_CODECS = {"webm": "libopus", "mp4": "aac", "3gp": "aac", "mov": "aac", "caf": "pcm_s16le"}
NOTE_WHAT_PLAYS = """
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when, offset, duration) {
  window.played = [this.buffer.duration, offset, duration];
  start.call(this, when, offset, duration);
};
"""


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
    sounds = [dialect_sound(("High", "Low")[n % 2], 2, 100 + n) for n in range(9)]
    return [
        write_audio(folder / f"{n}.wav", sound, codec="pcm_s16le") for n, sound in enumerate(sounds)
    ]


@pytest.fixture(scope="module")
def browser(clips):
    if not CHROMIUM:
        pytest.skip("no Chromium on the PATH or in $CHROMIUM")
    with chromium(microphone=clips[1]) as running:
        yield running


@pytest.fixture(scope="module")
def phone(browser):
    """A narrow window. Its pages share a cache, so only the first is slow to load."""
    context = browser.new_context(viewport={"width": 390, "height": 800})
    context.set_default_timeout(120_000)
    context.add_init_script(NOTE_WHAT_PLAYS)
    return context


@pytest.fixture
def page(phone):
    phone.clear_permissions()
    with contextlib.closing(phone.new_page()) as opened:
        yield opened


def press(page, button):
    page.get_by_role("button", name=button).click()


def fits_the_window(page):
    edges = "all => all.every(one => one.getBoundingClientRect().right <= innerWidth)"
    return page.locator(".bar span").evaluate_all(edges)


def visitor(app):
    return contextlib.closing(Client(app.url, verbose=False, analytics_enabled=False))


def ranking(answer):
    return {entry["label"]: entry["confidence"] for entry in answer[0]["confidences"]}


def identify(client, file):
    return ranking(client.predict(handle_file(file), api_name="/identify"))


def test_eight_visitors_at_once_each_get_the_librarys_answer_on_their_own_clips(app, model, clips):
    def visit(n):
        with visitor(app) as client:  # everyone's second clip is the very same file
            return identify(client, clips[n]), identify(client, clips[8])

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(visit, range(8)))
    for clip, (first, second) in zip(clips[:8], answers, strict=True):
        assert first == model.identify(clip).probabilities
        assert second == model.identify_speaker([clip, clips[8]]).probabilities
    assert len({first["High"] for first, _ in answers}) == 8
    assert len(app.uploads) == 0


def test_a_refused_clip_changes_nothing_and_a_new_speaker_starts_afresh(
    app, model, clips, tmp_path, monkeypatch
):
    monkeypatch.setattr("dialect_hub.app.clips.MAX_SPEAKER_S", 5)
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


def test_unfamiliar_speech_gets_no_ranking(model, clips):
    answer = dataclasses.replace(model.identify(clips[0]), dialect=None, reason="unfamiliar")
    shown = render_answer(model, answer, [])
    assert "unfamiliar speech" in shown and "%" not in shown


def test_a_location_model_shows_a_map_and_places():
    rows = continuum(places=8, speakers=3, rows=4, seed=0)
    model, text = train(rows, target="location"), rows["text"][0]
    with contextlib.closing(serve(model, block=False)) as app, visitor(app) as client:
        shown = client.predict(text, api_name="/identify_transcription")[1]
    answer = model.identify_transcription(text)
    assert f"{answer.latitude:.2f}° N" in shown and 'src="data:image/png;base64,iVBOR' in shown
    assert shown.count("near ") == len(answer.places) > 0


def test_clips_are_listed_and_those_that_do_not_count_change_nothing(
    page, app, model, clips, tmp_path
):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(app.url)
    upload(page, [clips[1], clips[3]], 2)
    answer = model.identify_speaker([clips[1], clips[3]], explain=True, segments=True)
    assert f"{answer.probabilities['Low']:.0%}" in page.inner_text(".ranking")
    assert page.locator("#clips .name").all_text_contents() == ["1.wav", "3.wav"]
    phones = [part["phones"] for part in answer.explanation.parts]
    assert page.inner_text(".evidence").split() == phones
    assert page.locator(".steps .bar").count() == len(answer.running)
    assert page.locator(".timeline button").count() == len(answer.segments) > 0

    before = page.inner_html("#clips"), page.inner_html("#answer")
    (tmp_path / "text.wav").write_text("no audio")
    for file, message in (
        (write_audio(tmp_path / "silence.wav", np.zeros(16_000)), "no speech in this clip"),
        (clips[1], "counts only once"),
        (tmp_path / "text.wav", "Cannot read this clip"),
    ):
        page.set_input_files("input[type=file]", file)
        page.get_by_text(message).wait_for()
        assert (page.inner_html("#clips"), page.inner_html("#answer")) == before

    upload(page, write_audio(tmp_path / "longer.wav", dialect_sound("Low", 3, 7)), 3)
    last, requests = page.locator(".evidence mark").last, len(asked)
    last.click()
    length_s, start_s, duration_s = page.wait_for_function("window.played").json_value()
    assert length_s == pytest.approx(3, abs=0.01)
    assert start_s <= float(last.get_attribute("data-start")) - 4 <= start_s + duration_s
    assert not [url for url in asked[requests:] if "file" in url]
    assert [url for url in asked if not url.startswith((app.url, "blob:", "data:"))] == []


def test_what_phones_record_is_taken_and_a_restart_leaves_no_old_answer(page, app, clips, tmp_path):
    files = [
        write_audio(tmp_path / f"clip.{suffix}", dialect_sound("Low", 2, n), codec=codec)
        for n, (suffix, codec) in enumerate(PHONE_CODECS.items())
    ]
    page.goto(app.url)
    assert page.get_attribute("input[type=file]", "accept") is None
    upload(page, files, 5)
    assert page.inner_text(".verdict") == "Low" and fits_the_window(page)
    app.blocks.state_holder.session_data.clear()
    upload(page, clips[0], 1)
    assert "no longer has the earlier clips" in page.inner_text("#messages")
    page.route("**/gradio_api/upload*", lambda route: route.abort())
    page.set_input_files("input[type=file]", clips[2])
    page.get_by_text("The demo did not answer").wait_for()
    assert (page.inner_text("#heard"), page.inner_text("#answer")) == ("No clips yet", "")


def test_a_clip_waits_its_turn_and_new_speaker_cancels(page, app, clips, monkeypatch):
    go, analyse = threading.Event(), DialectIdentifier.analyse
    monkeypatch.setattr(DialectIdentifier, "analyse", lambda *all: go.wait(120) and analyse(*all))
    page.goto(app.url)
    with page.expect_request("**/queue/join*"):
        page.set_input_files("input[type=file]", [clips[0], clips[2]])
    press(page, "New speaker")
    for clip in (clips[1], clips[3]):
        page.set_input_files("input[type=file]", clip)
    go.set()
    page.locator("#clips").get_by_text("3.wav").wait_for()
    assert page.locator("#clips .name").all_text_contents() == ["1.wav", "3.wav"]


def test_recording_needs_the_microphone_and_stops_at_the_limit(page, app, clips, monkeypatch):
    page.goto(app.url)
    page.context.grant_permissions([])  # which denies all others
    press(page, "Record")
    page.get_by_text("The microphone is blocked").wait_for()
    page.context.grant_permissions(["microphone"])
    press(page, "Record")
    page.wait_for_function("/[2-9] s|\\d\\d s/.test(document.getElementById('record').textContent)")
    press(page, "Stop")
    page.locator("#clips").get_by_text("Recording 1").wait_for()

    # The browser is told of a low limit and the server keeps its own, so a late timer does no harm.
    monkeypatch.setattr("dialect_hub.app.recordings.seconds_left", lambda clips: 3)
    upload(page, clips[3], 2)
    page.click("#record")
    page.get_by_text("reached the time limit").wait_for()
    page.locator("#clips").get_by_text("Recording 2").wait_for()


def test_pasted_text_and_labels_stay_text_and_fit_and_a_refusal_clears_them(page, text_app):
    dialogs = []
    page.on("dialog", lambda dialog: (dialogs.append(dialog.message), dialog.dismiss()))
    page.goto(text_app.url)
    assert {"a", "t"} <= set(page.inner_text("#spelling").split())
    page.get_by_role("textbox").fill("a a a a a a a a\na a a <i>x</i>")
    press(page, "Identify")
    page.get_by_text("Evidence", exact=True).wait_for()
    assert ODD_LABEL in page.inner_text(".ranking") and ODD_LABEL in page.inner_text(".steps")
    assert "a <i>x</i>" in page.inner_text(".evidence") and fits_the_window(page)
    assert (dialogs, page.locator("img[src=x]").count()) == ([], 0)
    page.get_by_role("textbox").fill("a " * 10_001)
    press(page, "Identify")
    page.get_by_text("over the limit").wait_for()
    assert page.inner_text("#details").strip() == ""
