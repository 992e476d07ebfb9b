"""The kinds of file that can be imported, their columns, and the headings that other systems give those."""

import re
from collections.abc import Mapping, Sequence
from enum import StrEnum
from functools import lru_cache

from venues.plans import columns as plan_columns
from venues.plans.text import keyword


class Kind(StrEnum):
    TICKETS = "tickets"
    CUSTOMERS = "customers"
    GIFT_CARDS = "gift-cards"
    SUBSCRIBERS = "subscribers"


# Each column's label, then its headings, the surest first. They include pretix's English and German ones.
COLUMNS: dict[str, tuple[str, ...]] = {
    "show": (
        "Show",
        "show showslug slug eventslug kurznamederveranstaltung",
        "event performance match fixture vorstellung veranstaltung spectacle funcion",
        "series season subscription abo",
    ),
    "title": ("Show's title", "title showtitle showname eventname eventtitle production veranstaltungstitel"),
    "date": (
        "Show's date",
        "startdate starts start showdate eventdate performancedate perfdate eventstartdate beginn",
        "date datetime when datum termin fecha",
    ),
    "time": (
        "Show's time",
        "starttime perftime showtime eventtime performancetime",
        "time uhrzeit heure hora",
    ),
    "section": ("Section", "section seatsection seatzone sitzbereich", "block area bereich"),
    "row": ("Row", "row seatrow sitzreihe reihe"),
    "seat": ("Seat", "seat seatnumber seatno sitzplatznummer platz"),
    "zone": ("Standing zone", "zone pricezone standingzone"),
    "type": ("Ticket type", "tickettype pricetype ticketart", "variation variante", "type concession"),
    "product": ("Product", "product produkt"),
    "quantity": ("How many standing places", "quantity qty anzahl"),
    "price": (
        "Price of one ticket",
        "pricepaid paidprice",
        "price ticketprice unitprice preis prix precio",
        "paid amountpaid paidamount",
        "facevalue",
    ),
    "line_total": ("Price of the whole line", "linetotal"),
    "currency": ("Currency", "currency wahrung"),
    "barcode": (
        "Barcode",
        "barcode barcodenumber ticketsecret strichcode codebarres",
        "ticketcode qrcode qr secret",
        "ticketnumber ticketno ticketnr ticketnummer ticketid code",
    ),
    "order": (
        "Order",
        "order ordercode ordernumber orderno ordernr orderref orderreference bestellnummer",
        "orderid booking bookingref bookingreference bookingnumber bookingno buchungsnummer",
        "bookingid reference ref transaction commande pedido",
    ),
    "status": ("Status", "status ticketstatus", "orderstatus paymentstatus"),
    "add_on": ("Add-on to", "addontopositionid zusatzproduktzuposition"),
    "blocked": ("Blocked", "blocked gesperrt"),
    "name": (
        "Name",
        "name fullname customername buyername kundenname",
        "customer buyer patron subscriber kunde invoiceaddressname rechnungsadressename nom nombre",
    ),
    "first_name": ("First name", "firstname givenname forename vorname prenom"),
    "last_name": ("Last name", "lastname surname familyname nachname apellido apellidos"),
    "guest": (
        "Name on the ticket",
        "attendeename attendee holder ticketholder guest guestname nameonticket nameteilnehmerin",
    ),
    "email": (
        "E-mail",
        "email emailaddress emailadresse customeremail buyeremail",
        "mail courriel correo",
    ),
    "phone": (
        "Phone",
        "phone phonenumber telephone tel telefon telefonnummer telefono",
        "mobile mobilephone handy",
    ),
    "address": (
        "Address",
        "invoiceaddressstreet rechnungsadressestrasse",
        "address address1 addressline1 street adresse anschrift strasse direccion",
    ),
    "address_2": ("Address, second line", "address2 addressline2"),
    "postcode": (
        "Postcode",
        "invoiceaddresszipcode rechnungsadresseplz",
        "postcode postalcode zip zipcode plz postleitzahl",
    ),
    "city": ("Town", "invoiceaddresscity rechnungsadressestadt", "city town ort stadt ville ciudad"),
    "language": ("Language", "language orderlocale locale sprache bestellsprache"),
    "notes": ("Notes", "notes note comment comments notizen"),
    "access_needs": ("Access needs", "accessneeds accessrequirements access"),
    "consent": (
        "Consent to news",
        "consent marketingconsent emailconsent optin emailoptin marketingoptin einwilligung",
        "newsletter marketing mailinglist subscribed",
    ),
    "consent_date": ("Date of consent", "consentdate consentat consentgiven optindate"),
    "consent_wording": ("Wording of consent", "consentwording consenttext wording"),
    "membership": ("Membership", "membership membershiptype mitgliedschaft"),
    "member_until": (
        "Member until",
        "memberuntil membershipends membershipexpiry membershipuntil",
        "expiry expires",
    ),
    "card": (
        "Gift card's code",
        "giftcardcode giftcard vouchercode cardnumber gutscheincode",
        "code card voucher number gutschein",
    ),
    "balance": (
        "Balance",
        "balance currentvalue remaining aktuellerwert guthaben saldo solde",
        "value amount",
    ),
    "expires": ("Expires", "expires expiry expirydate validuntil ablaufdatum"),
    "is_test": ("Test card", "testmodecard testgutschein"),
}
_PERSON = "name first_name last_name email"
_CONTACT = f"{_PERSON} phone address address_2 postcode city language"
OF_KIND = {
    Kind.TICKETS: (
        "show title date time section row seat zone type product quantity price line_total currency "
        f"barcode order status add_on blocked guest {_CONTACT}"
    ).split(),
    Kind.CUSTOMERS: (
        f"{_CONTACT} notes access_needs consent consent_date consent_wording membership member_until"
    ).split(),
    Kind.GIFT_CARDS: f"card balance currency expires is_test notes {_PERSON}".split(),
    Kind.SUBSCRIBERS: f"show section row seat zone type quantity order {_CONTACT}".split(),
}
# What the reader of plans calls the same columns. It knows many more of their headings.
_IN_A_PLAN = {"section": "section", "row": "row", "number": "seat", "zone": "zone"}
_LEAST_SURE = 9
HUNDREDTHS = ("CENT", "CENTS", "PENCE")
_UNIT = re.compile(
    r"(?:\bin )?([€£$¥₹]|(?<![a-z])"
    r"(?:cents?|pence|eur|usd|gbp|chf|cad|aud|nzd|sek|nok|dkk|pln|czk|jpy)(?![a-z]))",
    re.IGNORECASE,
)


def unit_of(heading: str) -> str:
    """As in "Price (USD)" or "price_cents"."""
    return found[1].upper() if (found := _UNIT.search(heading)) else ""


@lru_cache(maxsize=1024)
def _meanings(heading: str) -> dict[str, int]:
    """The columns that a heading may be, each with its rank."""
    plain = keyword(_UNIT.sub("", re.sub(r"[(\[].*", "", heading[:100])))
    ranks = {
        column: rank
        for column, (_label, *tiers) in COLUMNS.items()
        for rank, words in enumerate(tiers)
        if plain in words.split()
    }
    if not ranks and (column := _IN_A_PLAN.get(plan_columns.column_named(heading) or "")):
        ranks[column] = _LEAST_SURE
    return ranks


def known_count(cells: Sequence[object]) -> int:
    return sum(bool(_meanings(cell)) for cell in cells if isinstance(cell, str))


def kind_of(header: Sequence[str]) -> Kind:
    """Subscribers look just like tickets, so only staff can say that a file has those."""
    ranks = [_meanings(each) for each in header]
    meant = {column for each in ranks for column, rank in each.items() if rank != _LEAST_SURE}
    if meant & {"seat", "row", "price"}:
        return Kind.TICKETS
    if {"card", "balance"} <= meant:
        return Kind.GIFT_CARDS
    is_people = meant & {"name", "last_name", "email"} and not meant & {
        "show",
        "barcode",
        "order",
        "quantity",
    }
    return Kind.CUSTOMERS if is_people else Kind.TICKETS


def match(header: Sequence[str], kind: Kind, chosen: Mapping[str, str]) -> tuple[dict[str, int], list[str]]:
    """Where each column stands, and what only staff can settle. `chosen` is `Options.columns`."""
    found, unsettled = {}, []
    headings = [each.casefold() for each in header]
    taken = {each.casefold() for column, each in chosen.items() if each and column in OF_KIND[kind]}
    for column in OF_KIND[kind]:
        if heading := chosen.get(column):
            if heading.casefold() in headings:
                found[column] = headings.index(heading.casefold())
            else:
                unsettled.append(f"The file has no heading “{heading}”.")
        elif column not in chosen:
            rivals = sorted(
                (_meanings(text)[column], index)
                for index, text in enumerate(header)
                if column in _meanings(text) and headings[index] not in taken
            )
            if len(rivals) > 1 and rivals[0][0] == rivals[1][0]:
                one, other = (header[index] for _rank, index in rivals[:2])
                unsettled.append(f"The columns “{one}” and “{other}” could both be “{column}”. Say which is.")
            elif rivals:
                found[column] = rivals[0][1]
    return found, unsettled
