"""A package's page. Its places are chosen on the pages of its shows, and its price is given in the basket."""

from django.http import HttpRequest, HttpResponse

from bookings.inventory import sale
from bookings.inventory.catalog import Catalog
from bookings.orders import baskets
from bookings.views import basket_cookie, buyers, previews, series_access, turns
from bookings.views.attempts import Attempt
from bookings.views.pages import form_page
from venues.models import Production, Show


def package_page(request: HttpRequest, catalog: Catalog, state: sale.Sale, attempt: Attempt) -> HttpResponse:
    in_basket = baskets.of_buyer(buyers.buyer_id(request)).bookings if basket_cookie.read(request) else []
    chosen = {each.show_id for each in in_basket if not each.subscription_id}
    productions: dict[Production, list[tuple[Show, bool]]] = {}
    for night in catalog.nights:
        productions.setdefault(night.show.production, []).append((night.show, night.show.id in chosen))
    turn = turns.blanks(request, catalog)
    context = {
        "show": catalog.show,
        "path": catalog.show.get_absolute_url(),
        "head": previews.link_preview(catalog.show),
        "closed": sale.explain(state, catalog.show),
        "zones": catalog.zones.values(),
        "productions": productions.items(),
        "chosen": sum(any(is_chosen for _show, is_chosen in dates) for dates in productions.values()),
        "has_turn": bool(turn),
    }
    response = form_page(request, "series/package.html", context | turn, refusal=attempt.refusal)
    if state == sale.Sale.OPEN:
        buyers.set_cookie(response, series_access.PACKAGE_COOKIE, catalog.show.slug, path="/shows/")
    return response
