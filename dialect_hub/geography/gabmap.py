"""The two files that a Gabmap project starts from: a difference table and a map."""

import re
from xml.etree import ElementTree

import pandas as pd

from dialect_hub.systems.location.sphere import COORDINATES

_MARGIN_DEGREES = 0.3


def difference_table(matrix: pd.DataFrame) -> str:
    """Tab-separated, without quotes. Gabmap wants ``0`` on the diagonal, and both halves alike."""
    names = [_name(name) for name in matrix.index]
    lines = [["", *names]]
    for name, values in zip(names, matrix.to_numpy(), strict=True):
        lines.append([name, *(f"{value:.6g}" for value in values)])
    return "".join("\t".join(line) + "\n" for line in lines)


def placemarks(located: pd.DataFrame) -> str:
    """KML with a point for each variety. Gabmap also needs an outline, which is a box here."""
    root = ElementTree.Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = ElementTree.SubElement(root, "Document")

    def add(name: str, tags: list[str], points: list[tuple[float, float]]) -> None:
        element = ElementTree.SubElement(document, "Placemark")
        ElementTree.SubElement(element, "name").text = name
        for tag in [*tags, "coordinates"]:
            element = ElementTree.SubElement(element, tag)
        element.text = " ".join(f"{east:.5f},{north:.5f}" for north, east in points)

    for name, north, east in located[COORDINATES].itertuples():
        add(_name(name), ["Point"], [(north, east)])
    south, west = located[COORDINATES].min() - _MARGIN_DEGREES
    north, east = located[COORDINATES].max() + _MARGIN_DEGREES
    corners = [(south, west), (south, east), (north, east), (north, west), (south, west)]
    add("Outline", ["Polygon", "outerBoundaryIs", "LinearRing"], corners)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=True)


def _name(name: str) -> str:
    """Never a comment to Gabmap, a formula to a spreadsheet, or the start of a quotation to R."""
    text = re.sub(r"[\x00-\x1f]", " ", name).replace('"', "”")
    return f"'{text}" if re.match(r"[#=+\-@]", text) else text
