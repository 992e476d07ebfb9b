"""The headings under which people list seats."""

import re
from collections.abc import Iterator

from venues.plans.plan import PlanError
from venues.plans.text import keyword
from venues.plans.validate import quoted

# Each column's usual headings, then vaguer ones that count only when none of those is there.
_HEADINGS = {
    "section": (
        "section sectionname sec sect block blockname sector sektor bereich secteur seccion settore vak",
        "area",
    ),
    "level": ("level floor storey deck etage ebene niveau nivel piso", "tier stand"),
    "row": (
        "row rowname rownumber rowno rownr rownum rowletter reihe rang rangee fila rij",
        "table tisch",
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
    "x": (
        "x posx xpos positionx xposition xcoord xcoordinate coordx coordinatex seatx centrex centerx cx",
        "",
    ),
    "y": (
        "y posy ypos positiony yposition ycoord ycoordinate coordy coordinatey seaty centrey centery cy",
        "",
    ),
    "access": ("access accessibility", ""),
    "wheelchair": (
        "wheelchair wheelchairspace rollstuhl rollstuhlplatz",
        "wheelchairseat wheelchairaccess wheelchairaccessible accessible ada pmr",
    ),
    "companion": ("companion companionseat begleitung begleitplatz", ""),
    "restricted_view": ("restrictedview limitedview obstructedview sichteinschrankung", "restricted"),
    "kind": ("seattype seatkind", "type kind"),
    "row_label": ("rowlabel", ""),
    "seat_label": ("seatlabel", ""),
    "colour": ("zonecolour zonecolor categorycolour categorycolor", ""),
    "for_sale": ("zoneforsale", ""),
}
# What people put round a heading, as in "Section name", "seat_id" or "Numéro de siège"; the plainest first.
_NAMES = ("{}name", "{}label", "{}title", "{}letter", "nomde{}")
_NUMBERS = (
    "{}number",
    "{}nummer",
    "{}no",
    "{}nr",
    "{}num",
    "numerode{}",
    "numero{}",
    "ndu{}",
    "nde{}",
    "node{}",
)
_IDS = ("{}code", "{}ref", "{}id", "{}key")
_FLAGS = ("is{}", "has{}")
# These are used only where they help, so two of a kind are no reason to refuse a file.
_OPTIONAL = ("level", "kind")
# How sure a heading's meaning is. Of two headings with one meaning, the surer is used.
_USUAL, _VARIED, _VAGUE, _ID = range(4)
Rank = tuple[int, int]


def _meanings() -> Iterator[tuple[str, tuple[str, Rank]]]:
    for column, (usual, vague) in _HEADINGS.items():
        is_name = column in ("section", "level", "row", "number", "zone")
        forms, ids = (_NAMES + _NUMBERS, _IDS) if is_name else (_FLAGS, ())
        for sureness, words, wordings in (
            (_USUAL, usual, ("{}",)),
            (_VARIED, usual, forms),
            (_VAGUE, vague, ("{}", *forms)),
            (_ID, f"{usual} {vague}", ids),
        ):
            for order, wording in enumerate(wordings):
                yield from ((wording.format(word), (column, (sureness, order))) for word in words.split())


# Where two wordings give one heading, the surer comes last and stays.
_MEANINGS = dict(sorted(_meanings(), key=lambda entry: entry[1][1], reverse=True))


def _heading(text: str) -> str:
    """Without a unit or remark in brackets: "X (cm)" is x."""
    return keyword(re.sub(r"[(\[].*", "", text[:100]))


def column_named(text: str) -> str | None:
    meaning = _MEANINGS.get(_heading(text))
    return meaning[0] if meaning else None


def find_columns(header: list[str], line: int) -> dict[str, int]:
    """Where each known column stands. Two that claim the same meaning are refused."""
    headings = [_heading(text) for text in header]
    claims: dict[str, list[tuple[Rank, int]]] = {}
    for index, heading in enumerate(headings):
        if heading in _MEANINGS:
            column, vagueness = _MEANINGS[heading]
            claims.setdefault(column, []).append((vagueness, index))

    # pretix calls a section a zone, and a zone a category.
    zones = [claim for claim in claims.get("zone", []) if headings[claim[1]] in ("zone", "zonename", "zona")]
    if "section" not in claims and 0 < len(zones) < len(claims["zone"]):
        claims["section"] = zones
        claims["zone"] = [claim for claim in claims["zone"] if claim not in zones]
    if "section" not in claims and "level" in claims:
        claims["section"] = claims.pop("level")
    elif "level" not in claims and len(sections := sorted(claims.get("section", []))) > 1:
        # Beside a section, an area is the larger part.
        claims["level"] = [(rank, index) for rank, index in sections[1:] if rank[0] == _VAGUE]
    for column, label in (("row", "row_label"), ("number", "seat_label")):
        # An id is often a program's own, so a label says better what the seat is called.
        if label in claims and all(rank[0] == _ID for rank, _index in claims.get(column, [])):
            claims[column] = claims.pop(label)

    columns = {}
    for column, rivals in claims.items():
        if not rivals:
            continue
        (vagueness, index), *others = sorted(rivals)
        if others and others[0][0] == vagueness and column not in _OPTIONAL:
            raise PlanError(
                f"Line {line}: the columns {quoted(header[index])} and {quoted(header[others[0][1]])} "
                "mean the same. Remove or rename one of them."
            )
        columns[column] = index
    if ("x" in columns) != ("y" in columns):
        raise PlanError(f"Line {line}: positions need both an x and a y column.")
    return columns
