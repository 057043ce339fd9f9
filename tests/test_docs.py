"""The manual's examples run, in order, as a reader would type them."""

import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shipped
import typer
from builders import dialect_sound, write_audio

from dialect_hub.cli.commands import app
from dialect_hub.recognizers.checkpoint import SHORT_NAMES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These have tests of their own, or need several GPUs.
NOT_RUN = ("make ", "python recipes/", "accelerate launch", "torchrun", "pip ", "uv ")


def follow(page):
    """Run a page's blocks. A TOML block is the file that the text before it names."""
    text, names = (ROOT / page).read_text("utf-8"), {}
    for found in re.finditer(r"^```(sh|python|toml)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if found[1] == "python":
            exec(found[2], names)
        elif found[1] == "toml":
            Path(re.findall(r"`(\S+\.toml)`", text[: found.start()])[-1]).write_text(found[2])
        for line in found[2].splitlines() if found[1] == "sh" else []:
            if not line.startswith(NOT_RUN):
                program, *arguments = shlex.split(line, comments=True)
                assert program == "dialect-hub"
                assert not app(arguments, standalone_mode=False), line


@pytest.fixture
def reader(tmp_path, monkeypatch, checkpoint):
    """A folder to work in, with a tiny checkpoint in place of the default recognizer."""
    monkeypatch.setitem(SHORT_NAMES, "multipa", str(checkpoint))
    monkeypatch.chdir(tmp_path)


def test_the_pages_on_your_own_recordings(reader, capsys):
    for number in range(32):
        dialect, sound = [("Bern", "Low"), ("Wallis", "High")][number % 2]
        path = Path(f"recordings/{dialect}/speaker{number % 16}/{number}.wav")
        write_audio(path, dialect_sound(sound, 1, number))
    write_audio(Path("new.wav"), dialect_sound("Low", 3, 99))
    follow("README.md")
    assert "new.wav: Bern" in capsys.readouterr().out
    for page in (
        "recordings",
        "predicting",
        "transcription",
        "gpus",
        "evaluation",
        "experiments",
        "corpora",
        "systems",
        "architecture",
    ):
        follow(f"docs/{page}.md")
    assert all(Path(name).exists() for name in ("det.png", "report.html", "confusions.pdf"))


def test_the_tutorial(reader, capsys):
    sheet = ["recording,speaker,dialect,place,latitude,longitude"]
    for n in range(12):
        dialect, sound = [("Bern", "Low"), ("Wallis", "High")][n % 2]
        name = f"interviews/interview{n + 1:02d}"
        write_audio(
            Path(f"{name}.wav"), np.hstack([dialect_sound(sound, 4, 9 * n + k) for k in range(4)])
        )
        turns = {
            "informant": [(0, 4, "a"), (8, 12, "b"), (12, 16, "c")],
            "interviewer": [(4, 8, "d")],
        }
        Path(f"{name}.TextGrid").write_text(textgrid(turns, 16))
        sheet.append(
            f"{Path(name).name},s{n},{dialect},v{n % 6},{46.8 - n % 2 / 2},{7.3 + n % 6 / 9}"
        )
    Path("interviews/speakers.csv").write_text("\n".join(sheet))
    write_audio(Path("new.wav"), dialect_sound("Low", 4, 999))
    follow("docs/tutorial.md")
    assert "new.wav: Bern" in capsys.readouterr().out
    assert len(pd.read_csv("answers.csv")) == 36 and Path("maps/mds-map.png").exists()
    exported = Path("tiers/interview01.TextGrid").read_text()
    assert all(name in exported for name in ("interviewer", "dialect-hub phones", '"Bern"'))


def textgrid(tiers, end_s):
    """A TextGrid in Praat's short format."""
    lines = [
        'File type = "ooTextFile"',
        'Object class = "TextGrid"',
        0,
        end_s,
        "<exists>",
        len(tiers),
    ]
    for name, turns in tiers.items():
        lines += ['"IntervalTier"', f'"{name}"', 0, end_s, len(turns)]
        lines += [f'{start}\n{end}\n"{text}"' for start, end, text in turns]
    return "\n".join(map(str, lines)) + "\n"


def test_the_generated_pages_are_up_to_date():
    for page, render in runpy.run_path(ROOT / "docs/make_reference.py")["PAGES"].items():
        assert (ROOT / "docs" / page).read_text("utf-8") == render(), "Run `make reference`."


def test_the_page_on_swiss_german(reader, capsys):
    shipped.stt4sg(Path("STT4SG-350"), clips=2)
    shipped.sds200(Path("SDS-200"), clips=2)
    follow("docs/swiss-german.md")
    assert "Confusions per speaker" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (name or page.name)
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w-]", "", one.lower().replace(" ", "-")) for one in headings
            ]


def test_the_readme_lists_every_page_and_the_manual_names_every_command():
    readme, manual = (
        PAGES[0].read_text("utf-8"),
        " ".join(page.read_text("utf-8") for page in PAGES),
    )
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
    commands = typer.main.get_command(app).commands
    assert [name for name in commands if f"dialect-hub {name}" not in manual] == []
