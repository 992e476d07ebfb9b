import pytest
from django.contrib.admin.models import LogEntry

from bookings.models import Code, Promotion
from tests.api.steps import booking_of
from tests.customers.steps import make_member, make_plan
from tests.door.door_steps import add_gate, scan
from tests.helpers import buy, hold_seats, make_show
from tests.orders.steps import make_code

pytestmark = pytest.mark.django_db


def test_a_ticket_comes_in_once_and_again_only_after_leaving(api, show, admin_client):
    sale = api.sell(show, "A1")
    asked = {"show": show.slug, "code": booking_of(sale).tickets.get().printed_code.lower()}
    steps = [api.do("scans/", **asked, leaving=leaving) for leaving in (False, False, True, False)]
    assert [(each["outcome"], each["is_entry"]) for each in steps] == [
        ("admitted", True),
        ("used", False),
        ("out", False),
        ("returned", True),
    ]
    assert steps[1]["used_at"] == steps[0]["at"]
    assert booking_of(sale).events.last().staff_id == api.key.pk
    at_a_phone = admin_client.post(f"/admin/door/{show.id}/scan/", asked | {"door": "North", "key": "k1"})
    assert "Promoter (API key" in at_a_phone.text


def test_the_doors_refusals_are_those_of_its_phones(api):
    show = make_show(standing=5)
    add_gate(show, "North", sections=["Stalls"])
    add_gate(show, "South", zones=["Floor"])
    ticket, used = buy(hold_seats(show, "A1", "A2")).tickets.all()
    scan(show, used)
    wrong = api.do("scans/", show=show.slug, code=ticket.code, door="south")
    assert (wrong["outcome"], wrong["door"], wrong["gates"]) == ("wrong_gate", "South", ["North"])
    assert api.do("scans/", show=show.slug, code=used.code)["outcome"] == "used"
    assert api.do("scans/", show=make_show().slug, code=ticket.code)["outcome"] == "wrong_show"
    assert api.do("scans/", show=show.slug, code="\0<b>")["outcome"] == "unknown"
    assert api.refused("scans/", show=show.slug, code=ticket.code, door="\0") == (400, "invalid")


def test_codes_that_are_made_work_and_the_promotions_history_names_the_key(api, show):
    promotion = make_code(percent_off=50, shows=[show]).promotion
    made = api.do("codes/", promotion=promotion.id, count=3, prefix="vip", uses=2)["codes"]
    assert (len(set(made)), {each[:3] for each in made}) == (3, {"VIP"})
    assert api.hold(show, quantity=3, code=made[0])["total_minor"] == 1250 + 1250 + 2500
    assert api.do("codes/", promotion=promotion.id, text="Spring 27", uses=None)["codes"] == ["SPRING27"]
    assert Code.objects.get(text="SPRING27").counter is None
    assert {each.user_id for each in LogEntry.objects.filter(object_id=promotion.id)} == {api.key.pk}
    assert api.refused("codes/", promotion=make_code().promotion_id, text="spring27") == (409, "refused")
    for senseless in (
        {},
        {"count": 1, "text": "A"},
        {"count": 1, "uses": None},
        {"text": "--"},
        {"count": 1001},
    ):
        assert api.refused("codes/", promotion=promotion.id, **senseless) == (400, "invalid")


def test_a_memberships_terms_are_no_promotion(api):
    plan = make_plan(percent_off=10)
    make_member(plan)
    terms = Promotion.objects.get_or_create(plan=plan, defaults={"name": "Members"})[0]
    assert api.get("promotions/")["results"] == []
    assert api.refused("codes/", promotion=terms.id, count=1) == (404, "not_found")
