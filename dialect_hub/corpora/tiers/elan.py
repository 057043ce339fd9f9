"""ELAN's annotation format (.eaf)."""

import datetime
import itertools
import math
import mimetypes
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from dialect_hub.corpora.tiers.model import Annotation, Interval, Tier, interpolate
from dialect_hub.corpora.tiers.xml import read_xml

_TYPE = "dialect-hub"
_SCHEMA = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

Spans = dict[str, tuple[float, float]]


def read(path: Path) -> Annotation:
    """Annotations that have no times of their own share their parent's span evenly."""
    root = read_xml(path)
    spans = _aligned_spans(root)
    _add_dependent_spans(root, spans)
    tiers = []
    for tier in root.iterfind("TIER"):
        intervals = [
            Interval(*spans[annotation.attrib["ANNOTATION_ID"]], text)
            for annotation in tier.iterfind("ANNOTATION/*")
            if (text := annotation.findtext("ANNOTATION_VALUE", "")).strip()
        ]
        participant, parent = tier.get("PARTICIPANT", "").strip(), tier.get("PARENT_REF", "")
        tiers.append(Tier(tier.attrib["TIER_ID"], sorted(intervals), participant, parent))
    urls = [
        media.get("RELATIVE_MEDIA_URL") or media.get("MEDIA_URL", "")
        for media in root.iter("MEDIA_DESCRIPTOR")
    ]
    return Annotation(tiers, urls)


def _origin_ms(element: Element) -> int:
    """Where in the recording the file's time 0 lies."""
    media = list(element.iter("MEDIA_DESCRIPTOR"))
    sounds = [one for one in media if one.get("MIME_TYPE", "").startswith("audio")]
    return next((int(one.get("TIME_ORIGIN", 0)) for one in sounds or media), 0)


def _aligned_spans(root: Element) -> Spans:
    origin_ms, spans = _origin_ms(root), Spans()
    slots_s = {
        slot.attrib["TIME_SLOT_ID"]: (float(slot.get("TIME_VALUE", math.nan)) + origin_ms) / 1000
        for slot in root.iter("TIME_SLOT")
    }
    for tier in root.iterfind("TIER"):
        edges = {
            one.attrib["ANNOTATION_ID"]: [one.attrib[f"TIME_SLOT_REF{n}"] for n in (1, 2)]
            for one in tier.iter("ALIGNABLE_ANNOTATION")
        }
        chain = list(dict.fromkeys(itertools.chain(*edges.values())))
        slots_s.update(zip(chain, interpolate([slots_s[slot] for slot in chain]), strict=True))
        spans |= {name: (slots_s[start], slots_s[end]) for name, (start, end) in edges.items()}
    return spans


def _add_dependent_spans(root: Element, spans: Spans) -> None:
    """A dependent tier may stand before its parent in the file."""
    children = defaultdict[str, dict[Element, list[str]]](dict)
    for tier in root.iterfind("TIER"):
        for one in tier.iter("REF_ANNOTATION"):
            siblings = children[one.attrib["ANNOTATION_REF"]].setdefault(tier, [])
            siblings.append(one.attrib["ANNOTATION_ID"])
    parents = list(spans)
    while parents:
        parent = parents.pop()
        for siblings in children.pop(parent, {}).values():
            edges = np.linspace(*spans[parent], len(siblings) + 1).tolist()
            spans.update(zip(siblings, itertools.pairwise(edges), strict=True))
            parents += siblings


def render(tiers: Sequence[Tier], folder: Path, audio: Path | None, base: Path | None) -> bytes:
    """A file for ``folder``: the ELAN file ``base`` as it is, if given, and then these tiers."""
    root = read_xml(base) if base else _empty_document()
    header, timeline = root.findall("HEADER")[0], root.findall("TIME_ORDER")[0]
    _link_media(header, folder, audio, base)
    origin_ms = _origin_ms(root)
    slot_numbers, numbers = (
        _free_numbers(root, "TIME_SLOT_ID"),
        _free_numbers(root, "ANNOTATION_ID"),
    )

    def new_slot(time_ms: int) -> str:
        name = f"ts{next(slot_numbers)}"
        SubElement(timeline, "TIME_SLOT", TIME_SLOT_ID=name, TIME_VALUE=str(time_ms))
        return name

    position = list(root).index([timeline, *root.findall("TIER")][-1]) + 1
    added = []
    for tier in tiers:
        added.append(element := Element("TIER", LINGUISTIC_TYPE_REF=_TYPE, TIER_ID=tier.name))
        if tier.participant:
            element.set("PARTICIPANT", tier.participant)
        end_ms = 0
        for start_s, end_s, text in tier.intervals:
            # ELAN counts whole milliseconds, and has no annotations without a length.
            start_ms = max(round(start_s * 1000) - origin_ms, end_ms)
            end_ms = max(round(end_s * 1000) - origin_ms, start_ms + 1)
            annotation = SubElement(
                SubElement(element, "ANNOTATION"),
                "ALIGNABLE_ANNOTATION",
                ANNOTATION_ID=f"a{next(numbers)}",
                TIME_SLOT_REF1=new_slot(start_ms),
                TIME_SLOT_REF2=new_slot(end_ms),
            )
            SubElement(annotation, "ANNOTATION_VALUE").text = text
    if root.find(f"LINGUISTIC_TYPE[@LINGUISTIC_TYPE_ID='{_TYPE}']") is None:
        added.append(Element("LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID=_TYPE, TIME_ALIGNABLE="true"))
    root[position:position] = added
    for counter in header.iterfind("PROPERTY[@NAME='lastUsedAnnotationId']"):
        counter.text = str(next(numbers) - 1)
    indent(root, "    ")
    text = _NOT_XML.sub("\ufffd", tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'.encode()


def _empty_document() -> Element:
    now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    schema = {_SCHEMA: "http://www.mpi.nl/tools/elan/EAFv3.0.xsd"}
    root = Element("ANNOTATION_DOCUMENT", schema, AUTHOR="", DATE=now, FORMAT="3.0", VERSION="3.0")
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId")
    SubElement(root, "TIME_ORDER")
    return root


def _link_media(header: Element, folder: Path, audio: Path | None, base: Path | None) -> None:
    """Make the links to recordings work from the new file's folder."""
    linked = header.findall("MEDIA_DESCRIPTOR")
    for media in linked:
        if base and (url := media.get("RELATIVE_MEDIA_URL")):
            media.set("RELATIVE_MEDIA_URL", _relative_url(base.parent / url, folder))
    if not audio:
        return
    names = (f"/{audio.name}", f"/{quote(audio.name)}")
    if not (same := [media for media in linked if media.get("MEDIA_URL", "").endswith(names)]):
        kind = mimetypes.guess_type(audio)[0] or "audio/*"
        same = [Element("MEDIA_DESCRIPTOR", MIME_TYPE=kind, TIME_ORIGIN=str(_origin_ms(header)))]
        header.insert(0, same[0])
    same[0].set("MEDIA_URL", "file:///" + audio.absolute().as_posix().lstrip("/"))
    same[0].set("RELATIVE_MEDIA_URL", _relative_url(audio, folder))


def _relative_url(path: Path, folder: Path) -> str:
    relative = Path(os.path.relpath(path, folder)).as_posix()
    return relative if relative.startswith("../") else f"./{relative}"


def _free_numbers(root: Element, attribute: str) -> Iterator[int]:
    ids = (re.fullmatch(r"(?:a|ts)(\d+)", element.get(attribute, "")) for element in root.iter())
    return itertools.count(max((int(found[1]) for found in ids if found), default=0) + 1)
