"""Acts as someone at the counter, through the box office's own forms."""

from bookings.admin.front_of_house.box_office.common import address
from bookings.admin.pages import new_nonce
from tests.admin.forms import open_form, text
from tests.helpers import fresh, place


def ids(show, *labels):
    return [place(show, label).id for label in labels]


def ask(client, show, *labels, **fields):
    sent = {"nonce": new_nonce(), "seat": ids(show, *labels)} | fields
    return client.post(address("hold", show.id), sent, follow=True)


def hold(client, show, *labels, **fields):
    page = ask(client, show, *labels, **fields)
    assert "booking" in page.context, text(page)
    return fresh(page.context["booking"])


def till(client, booking, action, form=None, **fields):
    url = address("till", booking.id)
    return client.post(url, (form or open_form(client, url)) | {"action": action} | fields, follow=True)


def sell(client, show, *labels, action="cash", **fields):
    booking = hold(client, show, *labels)
    till(client, booking, action, **fields)
    return fresh(booking)


def move_form(client, booking, show, *labels, **fields):
    """The review page's form, for the booking's first tickets."""
    tickets = list(booking.tickets.filter(status="valid").values_list("id", flat=True)[: len(labels) or None])
    chosen = {"show": show.id, "ticket": tickets, "seat": ids(show, *labels)} | fields
    return open_form(client, address("move_review", booking.id, **chosen)) | chosen


def confirm_move(client, booking, form, settle="cash"):
    return client.post(address("move_review", booking.id), form | {"settle": settle}, follow=True)


def seats_of(booking):
    return sorted(each.seat.row + each.seat.number for each in booking.places.all())
