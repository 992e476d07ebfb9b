"""The box office's addresses, and who may use each."""

from django.db.models import Model
from django.urls import URLPattern

from bookings.admin.front_of_house.box_office import (
    aftersale,
    baskets,
    exchanges,
    groups,
    halls,
    orders,
    search,
    seat_map,
    subscribers,
    till,
    whole_show,
)
from bookings.admin.pages import View, staff_path
from bookings.admin.sales.refunds import refund_extras
from bookings.models import Booking, Invoice
from bookings.roles import MAY_BLOCK, MAY_COPY, MAY_INVOICE, MAY_MAIL, MAY_REFUND, MAY_SELL
from venues.models import Show

SHOW, BOOKING = "shows/<int:show_id>/", "bookings/<int:booking_id>/"
ORDER = "orders/<int:order_id>/"


def urls() -> list[URLPattern]:
    return [
        _path("", halls.choose_show, "shows"),
        _path("search/", search.search, "search"),
        _path(SHOW, halls.hall, "hall"),
        _path(f"{SHOW}states/", seat_map.states, "states"),
        _path(f"{SHOW}seats/<int:place_id>/", seat_map.occupant, "occupant"),
        _path(f"{SHOW}hold/", halls.hold, "hold", MAY_SELL),
        _path(f"{SHOW}block/", halls.block, "block", MAY_BLOCK),
        _path(f"{SHOW}put-back/", halls.put_back, "put_back", MAY_BLOCK),
        _path(f"{SHOW}copy/", whole_show.copy, "copy", MAY_COPY, sees=Show),
        _path(f"{SHOW}mail/", whole_show.mail_everyone, "mail", MAY_MAIL, sees=Show),
        _path("baskets/<slug:sale>/", baskets.till, "basket", MAY_SELL),
        _path(f"{ORDER}till/", baskets.till, "order_till", MAY_SELL),
        _path(f"{ORDER}done/", orders.done, "order_done", MAY_SELL),
        _path(f"{ORDER}print/", orders.print_or_mail, "order_print", MAY_SELL),
        _path("subscribers/<int:subscription_id>/move/", subscribers.move, "move_subscriber", MAY_SELL),
        _path(f"{BOOKING}till/", till.till, "till", MAY_SELL),
        _path(f"{BOOKING}numbers/", groups.numbers, "numbers", MAY_SELL),
        _path(f"{BOOKING}answers/", groups.edit_answers, "answers", MAY_SELL),
        _path(f"{ORDER}invoice/", groups.invoice, "invoice", MAY_SELL, MAY_INVOICE, sees=Invoice),
        _path(f"{BOOKING}done/", aftersale.done, "done", MAY_SELL),
        _path(f"{BOOKING}print/", aftersale.print_tickets, "print", MAY_SELL),
        _path(f"{BOOKING}resend/", aftersale.resend, "resend", MAY_SELL),
        _path(f"{BOOKING}correct/", aftersale.correct, "correct", MAY_SELL),
        _path(f"{BOOKING}buyers-page/", aftersale.buyers_page, "buyers_page", MAY_SELL),
        _path(f"{BOOKING}move/", exchanges.choose, "move", MAY_SELL),
        _path(f"{BOOKING}move/review/", exchanges.review, "move_review", MAY_SELL),
        _path(f"{BOOKING}refund-extras/", refund_extras, "refund_extras", MAY_REFUND),
    ]


def _path(route: str, view: View, name: str, *needs: str, sees: type[Model] = Booking) -> URLPattern:
    return staff_path(f"box-office/{route}", view, name=f"box_office_{name}", needs=list(needs), sees=sees)
