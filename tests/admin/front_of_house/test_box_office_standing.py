from django.contrib.admin.models import LogEntry

from bookings.admin.front_of_house.box_office.common import address
from bookings.audit import run_audit
from bookings.orders.refunds import refund_tickets
from tests.admin.forms import text
from tests.helpers import buy, hold_standing, make_show


def test_standing_places_kept_off_sale_are_put_back_once(role_client):
    client, show = role_client("Box office"), make_show(rows="", standing=3)
    booking = buy(hold_standing(show, 3))
    refund_tickets(
        booking=booking, ticket_ids=[each.id for each in booking.tickets.all()], keep_off_sale=True
    )
    assert "3 kept off sale" in text(client.get(address("hall", show.id)))

    def send(count):
        form = {"zone": booking.lines.first().zone_id, "seen": 3, "count": count}
        return text(client.post(address("put_back", show.id), form, follow=True))

    assert "from 1 to 3" in send(4)
    assert "1 standing place put back on sale" in send(1)
    assert "has just changed to 2" in send(1)
    assert sorted(show.places.values_list("status", flat=True)) == ["blocked", "blocked", "free"]
    assert (LogEntry.objects.count(), hold_standing(show, 1).status, run_audit().breaches) == (1, "held", [])


def test_the_map_marks_seats_that_have_no_price(admin_client):
    priced, standing_only = make_show(standing=2), make_show(standing=2)
    standing_only.prices.filter(zone__standing_capacity=None).delete()
    type(priced).objects.filter(id=standing_only.id).update(version=99)
    plain, marked = (
        admin_client.get(f"/admin/box-office/shows/{s.id}/").text for s in (priced, standing_only)
    )
    assert "data-unpriced" not in plain
    assert "No price, so not for sale" in marked
    assert marked.count("data-unpriced") == 1 + standing_only.venue.zones.get(name="Stalls").seats.count()
