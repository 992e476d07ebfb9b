"""The headings under which people list seats."""

import re

from venues.plans.plan import PlanError
from venues.plans.text import keyword
from venues.plans.validate import quoted

# Each column's usual headings, then vaguer ones that count only when none of those is there.
_HEADINGS = {
    "section": (
        "section sectionname sec sect block blockname sector sektor bereich secteur seccion settore vak",
        "area areaname level tier floor stand",
    ),
    "row": (
        "row rowname rownumber rowno rownr rownum rowletter reihe rang rangee fila rij",
        "rowid table tisch",
    ),
    "number": (
        "seat seatnumber seatno seatnr seatnum seatname platz platznummer platznr sitz sitzplatz siege "
        "asiento butaca posto stoel",
        "number no nr num nummer numero place chair",
    ),
    "zone": (
        "category categoryname seatcategory pricezone pricecategory priceband pricelevel pricetier "
        "kategorie preiskategorie preisgruppe categorie categoria zone zonename zona",
        "cat band class",
    ),
    "x": ("x posx xpos positionx xposition xcoord xcoordinate coordx", ""),
    "y": ("y posy ypos positiony yposition ycoord ycoordinate coordy", ""),
    "access": ("access accessibility", ""),
    "wheelchair": ("wheelchair wheelchairspace rollstuhl rollstuhlplatz", "accessible"),
    "companion": ("companion companionseat begleitung begleitplatz", ""),
    "restricted_view": ("restrictedview limitedview obstructedview sichteinschrankung", "restricted"),
    "row_label": ("rowlabel", ""),
    "seat_label": ("seatlabel", ""),
    "colour": ("zonecolour zonecolor categorycolour categorycolor", ""),
    "for_sale": ("zoneforsale", ""),
}
_MEANINGS = {
    heading: (column, vagueness)
    for column, groups in _HEADINGS.items()
    for vagueness, headings in enumerate(groups)
    for heading in headings.split()
}


def _heading(text: str) -> str:
    """Without a unit or remark in brackets: "X (cm)" is x."""
    return keyword(re.sub(r"[(\[].*", "", text[:100]))


def column_named(text: str) -> str | None:
    meaning = _MEANINGS.get(_heading(text))
    return meaning[0] if meaning else None


def find_columns(header: list[str], line: int) -> dict[str, int]:
    """Where each known column stands. Two that claim the same meaning are refused."""
    headings = [_heading(text) for text in header]
    claims: dict[str, list[tuple[int, int]]] = {}
    for index, heading in enumerate(headings):
        if heading in _MEANINGS:
            column, vagueness = _MEANINGS[heading]
            claims.setdefault(column, []).append((vagueness, index))

    # pretix calls a section a zone, and a zone a category.
    zones = [claim for claim in claims.get("zone", []) if headings[claim[1]] in ("zone", "zonename", "zona")]
    if "section" not in claims and 0 < len(zones) < len(claims["zone"]):
        claims["section"] = zones
        claims["zone"] = [claim for claim in claims["zone"] if claim not in zones]
    for column, label in (("row", "row_label"), ("number", "seat_label")):
        if column not in claims and label in claims:
            claims[column] = claims.pop(label)

    columns = {}
    for column, rivals in claims.items():
        (vagueness, index), *others = sorted(rivals)
        if others and others[0][0] == vagueness:
            raise PlanError(
                f"Line {line}: the columns {quoted(header[index])} and {quoted(header[others[0][1]])} "
                "mean the same. Remove or rename one of them."
            )
        columns[column] = index
    if ("x" in columns) != ("y" in columns):
        raise PlanError(f"Line {line}: positions need both an x and a y column.")
    return columns
