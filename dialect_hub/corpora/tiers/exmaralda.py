"""EXMARaLDA's basic transcriptions (.exb)."""

from pathlib import Path

from dialect_hub.corpora.tiers.model import Annotation, Interval, Tier, interpolate
from dialect_hub.corpora.tiers.xml import read_xml


def read(path: Path) -> Annotation:
    """Only tiers of the type ``t`` hold speech. The others describe or annotate it."""
    root = read_xml(path)
    points = root.findall("basic-body/common-timeline/tli")
    times = interpolate([float(point.get("time", "nan")) for point in points])
    times_s = {point.attrib["id"]: time_s for point, time_s in zip(points, times, strict=True)}
    speakers = {
        speaker.attrib["id"]: (speaker.findtext("abbreviation") or speaker.attrib["id"]).strip()
        for speaker in root.iter("speaker")
    }
    tiers = []
    for tier in root.iter("tier"):
        speaker = speakers.get(tier.get("speaker", ""), "")
        name = tier.get("display-name") or f"{speaker} [{tier.get('category', '')}]".strip()
        events = [
            Interval(times_s[event.attrib["start"]], times_s[event.attrib["end"]], event.text)
            for event in tier.iter("event")
            if event.text and event.text.strip()
        ]
        kind = "events" if tier.get("type") == "t" else "notes"
        tiers.append(Tier(name, events, speaker, kind=kind))
    return Annotation(tiers, [file.get("url", "") for file in root.iter("referenced-file")])
