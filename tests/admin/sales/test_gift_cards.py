from django.contrib.admin.models import LogEntry
from django.urls import reverse

from bookings.models import GiftCard
from bookings.reports.cash_up import cash_up
from bookings.reports.scope import Scope
from tests.admin.forms import open_form, submit, text
from tests.helpers import make_show
from tests.orders.steps import make_card


def test_printing_a_gift_card_records_who_saw_its_code(admin_client, admin_user):
    card = make_card(1000)
    assert card.printed_code in admin_client.get(reverse("admin:print_gift_card", args=[card.id])).text
    entry = LogEntry.objects.get()
    assert (entry.user, entry.get_edited_object()) == (admin_user, card)
    assert card.code not in (entry.object_repr + entry.change_message).replace("-", "")


def test_money_for_gift_cards_is_in_the_cash_up_once(admin_client):
    issue = reverse("admin:bookings_giftcard_add")
    form = open_form(admin_client, issue) | {"amount": "50"}
    assert "Say how it is paid for" in text(submit(admin_client, issue, form))
    for _twice in range(2):
        submit(admin_client, issue, form, method="cash")
    assert "already been used" in text(submit(admin_client, issue, form, method="terminal"))
    adjust = reverse("admin:adjust_gift_card", args=[GiftCard.objects.get().id])
    submit(admin_client, issue, amount="7", method="none")
    for amount, method in [("10", "terminal"), ("-5", "cash"), ("-1", "none")]:
        submit(admin_client, adjust, amount=amount, method=method)
    tills = [
        (t.method, t.sales, t.taken_minor, t.refunds, t.handed_back_minor) for t in cash_up(Scope("UTC"))
    ]
    assert tills == [("cash", 1, 5000, 1, 500), ("terminal", 1, 1000, 0, 0)]
    assert cash_up(Scope.of_show(make_show())) == []
