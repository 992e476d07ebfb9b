from contextlib import suppress
from typing import Any

from django.db import migrations
from email_validator import EmailNotValidError, validate_email

COLUMNS = {
    "Booking": ["email", "email_key"],
    "Payment": ["email"],
    "Ticket": ["holder_email"],
    "WaitlistEntry": ["email", "email_key"],
    "Mail": ["to"],
}


def decode(apps: Any, _schema_editor: Any) -> None:
    for name, columns in COLUMNS.items():
        rows = apps.get_model("bookings", name).objects
        for column in columns:
            for row_id, email in rows.filter(**{f"{column}__icontains": "xn--"}).values_list("id", column):
                with suppress(EmailNotValidError):
                    domain = validate_email(email, check_deliverability=False, test_environment=True).domain
                    rows.filter(id=row_id).update(**{column: f"{email.rpartition('@')[0]}@{domain}"})


class Migration(migrations.Migration):
    """Browsers sent müller.example as xn--mller-kva.example. Addresses are compared as people read them."""

    dependencies = [("bookings", "0005_payment_modes")]

    operations = [migrations.RunPython(decode, migrations.RunPython.noop)]
