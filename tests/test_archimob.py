"""The ArchiMob recipe, on made-up interviews in the corpus's layout."""

import json

import numpy as np
import pandas as pd
from builders import run_recipe
from test_location import continuum

from dialect_hub import DialectIdentifier


def download(folder):
    """An interview for each of 30 places. The northernmost has an area of its own."""
    rows = continuum(30, 1, 20, seed=0)
    people = rows.drop_duplicates("speaker_id").set_index("speaker_id")
    north, east = people["latitude"], people["longitude"]
    areas = np.select([north == north.max(), east > east.median()], ["Alone", "East"], "West")
    people = people.assign(ID=range(1001, 1031), DIALAREA=areas, GEOAREA=areas)
    (folder / "meta").mkdir(parents=True)
    (folder / "meta/person_file.xml").write_text("<TEI/>")
    for speaker, lines in rows.groupby("speaker_id")["text"]:
        turns = "".join(f'<u who="person_db#{speaker}"><w>{line}</w></u>' for line in lines)
        file = folder / f"{people['ID'][speaker]}.xml"
        file.write_text(f'<TEI xmlns="http://www.tei-c.org/ns/1.0">{turns}</TEI>', "utf-8")
    metadata = {
        "DocID": people["ID"],
        "SpeakerID": people.index,
        "Year of birth": 1920,
        "Sex": "f",
        "Dialect area": "BE (Bern)",
        "Transcriptor": np.where(people["ID"] % 2, "P", "Q"),
        "Tool": "FOLKER",
        "Transcription phase": 1,
    }
    pd.DataFrame(metadata).to_csv(folder / "meta/Metadata.txt", sep="\t", index=False)
    people.assign(
        GMDENAME="Hamlet " + people["ID"].astype(str),
        ZKX=round(600_000 + 100_000 * (east - east.min()) / np.ptp(east)),
        ZKY=round(150_000 + 100_000 * (north - north.min()) / np.ptp(north)),
    ).to_csv(folder / "areas.csv", index=False)
    return folder


def test_the_recipe_goes_from_the_download_to_models_confounds_maps_and_cards(tmp_path):
    out = tmp_path / "out"
    run_recipe("archimob.py", download(tmp_path / "files"), "--out", out, "--jobs", "1")
    dialects, location, confounds = (
        json.loads((out / f"{name}.json").read_text())
        for name in ("dialects", "location", "confounds")
    )
    assert dialects["by_speaker"]["n"] == 29 and dialects["by_speaker"]["accuracy"] > 0.7
    assert location["by_speaker"]["median_km"] < location["by_speaker"]["centre_median_km"]
    assert "transcriber" in confounds["confounds"]
    assert DialectIdentifier.from_pretrained(out / "dialects").dialects == ["East", "West"]
    assert "Helsinki-NLP" in (out / "location/README.md").read_text("utf-8")
    assert (out / "maps/mds-map.png").is_file()
