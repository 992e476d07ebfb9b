"""What a widget says of the programme, of a production's dates, or of one show or series."""

from collections.abc import Sequence
from typing import NamedTuple

from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from bookings.inventory import brochure
from bookings.inventory.availability import get_availability
from bookings.inventory.brochure import Date, get_brochure
from bookings.inventory.listings import Listing, announced_series, listing_of
from bookings.inventory.sale import Sale, explain, state_for
from bookings.orders.waitlist import has_waitlist
from bookings.views.dates import note_on, note_on_run
from bookings.views.price_words import starting_price
from bookings.views.programme import run_or_404
from bookings.views.show import catalog_or_404
from venues.models import Label, Production, Show

# The script cuts the list to each widget's limit, so that all widgets of one page share one answer.
MAX_ROWS = 50


class Row(NamedTuple):
    title: str
    details: Sequence[str]
    labels: Sequence[str]
    price: str
    ticket_type: str
    note: str
    action: str
    path: str
    is_on_sale: bool


class Contents(NamedTuple):
    rows: Sequence[Row]
    is_button: bool = False
    if_empty: str = ""
    # The words of the link to our own page, and whether that has more than `rows`.
    more: str = ""
    has_more: bool = False


def of_programme() -> Contents:
    season = get_brochure()
    runs = list(season.runs.values())[:MAX_ROWS]
    listings = brochure.listings_of_runs(runs)
    rows = [
        _of_run(run, [listings[each.show.id] for each in run], names_venue=len(season.venues) > 1)
        for run in runs
    ]
    return Contents(
        rows,
        if_empty=_("Nothing is on sale just now. Please look again soon."),
        more=_("The whole programme"),
        has_more=len(season.runs) > MAX_ROWS or announced_series().exists(),
    )


def of_production(slug: str) -> Contents:
    _production, run = run_or_404(slug)
    listings = brochure.listings_of(run[:MAX_ROWS])
    names_venue = len({each.show.venue_id for each in run}) > 1
    rows = []
    for show, _day, labels in run[:MAX_ROWS]:
        listing = listings[show.id]
        details = [show.venue.name] if names_venue else []
        rows.append(_of_show(listing, listing.state, show.when, details, labels))
    return Contents(
        rows, if_empty=_("There are no more dates."), more=_("All dates"), has_more=len(run) > MAX_ROWS
    )


def of_sale(slug: str) -> Contents:
    """A show's or a series' button."""
    catalog = catalog_or_404(slug)
    show, state = catalog.show, state_for(catalog, catalog.show, timezone.now())
    details = [catalog.series.get_kind_display(), show.when] if show.is_series else [show.when]
    row = _of_show(listing_of(catalog, get_availability(show.id)), state, show.production.title, details)
    return Contents([row._replace(note=explain(state, show) or row.note)], is_button=True)


def _of_run(run: Sequence[Date], listings: Sequence[Listing], *, names_venue: bool) -> Row:
    production, labels = run[0].show.production, brochure.labels_of(run)
    venues = list(dict.fromkeys(each.show.venue.name for each in run)) if names_venue else []
    if len(run) == 1:
        (only,) = listings
        return _of_show(only, only.state, production.title, [only.show.when, *venues], labels)
    span = render_to_string("programme/span.html", {"dates": run})
    count = ngettext("%(number)s date", "%(number)s dates", len(run)) % {"number": len(run)}
    note = note_on_run(listings)
    return Row(
        production.title,
        [span, count, *venues],
        [label.name for label in labels],
        *starting_price(listings),
        note=note,
        action=_("Show the dates"),
        path=production.get_absolute_url(),
        is_on_sale=any(each.state == Sale.OPEN and each.left for each in listings),
    )


def _of_show(
    listing: Listing, state: Sale, title: str, details: Sequence[str], labels: Sequence[Label] = ()
) -> Row:
    show, is_over = listing.show, state in (Sale.CANCELLED, Sale.CLOSED)
    is_on_sale = state == Sale.OPEN and listing.left > 0
    action, path = _("Book tickets") if is_on_sale else _("Details"), show.get_absolute_url()
    if listing.prices and not listing.left and has_waitlist(show, state):
        action, path = _("Join the waitlist"), reverse("waitlist", args=[show.slug])
    moved = [_("New time")] if show.schedule_version and not is_over else []
    return Row(
        title,
        details,
        [*moved, *(label.name for label in labels)],
        *starting_price([] if is_over else [listing]),
        note=note_on(listing, state),
        action=action,
        path=path,
        is_on_sale=is_on_sale,
    )


def link_words(about: Production | Show | None) -> str:
    """For the plain link, which stays wherever the widget cannot be drawn."""
    return _("Tickets: %s") % about if about else _("What’s on")
