"""The sample organiser."""

from venues.models import OrganiserSettings
from venues.models.organiser import ONLY_ROW

TERMS = """\
These terms are a sample. Replace them under Settings in the admin.

# Tickets
A price includes all fees and tax. Each ticket admits one person, once. You may pass a ticket on from your \
booking's page, but not sell it for more than you paid.

# Changes and refunds
If we cancel a show, you get all your money back without asking. If we move it, your tickets stay valid. \
Otherwise you can cancel only until the time that your booking names, if it names one.

# At the venue
Latecomers are let in at a suitable break."""

PRIVACY = """\
This notice is a sample. Replace it under Settings in the admin.

# What we keep
Your name and e-mail address, to send your tickets and tell you of changes. Card numbers go to the payment \
provider and never reach us. Our cookies only keep your booking, language and place in a queue.

# Your rights
Write to us for a copy of your data, or to have it erased."""


def add_organiser() -> None:
    """Settings that staff have made stay."""
    sample = {
        "name": "Lantern Stages",
        "email": "boxoffice@example.org",
        "phone": "+49 30 23125 000",
        "address": "Laternenplatz 1, Berlin",
        "terms": TERMS,
        "privacy": PRIVACY,
        "news_wording": "Send me news of coming shows by e-mail, about once a month.",
        "invoice_footer": "Sample Bank · IBAN DE00 0000 0000 0000 0000 00",
        "gift_card_amounts_minor": [25_00, 50_00, 100_00],
    }
    OrganiserSettings.objects.get_or_create(id=ONLY_ROW, defaults=sample)
