from django.contrib.admin.models import LogEntry
from django.urls import reverse

from tests.checkout.steps import make_card


def test_printing_a_gift_card_records_who_saw_its_code(admin_client, admin_user):
    card = make_card(1000)
    assert card.printed_code in admin_client.get(reverse("admin:print_gift_card", args=[card.id])).text
    entry = LogEntry.objects.get()
    assert (entry.user, entry.get_edited_object()) == (admin_user, card)
    assert card.code not in (entry.object_repr + entry.change_message).replace("-", "")
