"""Kinds of column that several tables have."""

from decimal import Decimal
from typing import Any

from django.db import models
from django.db.models.functions import Now


class TaxRateField(models.DecimalField):
    """A percentage with up to four decimals, such as New York's 8.875."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **{"max_digits": 7, "decimal_places": 4, **options})

    def from_db_value(self, value: Decimal | None, *_context: Any) -> Decimal | None:
        """Forms and reports show 19.00 and 8.875, not 19.0000 and 8.8750."""
        if value is None:
            return None
        return round(value, 2) if value == round(value, 2) else value.normalize()


def change_stamp() -> models.DateTimeField:
    """For the API's "changed since". The trigger `stamp_change` sets it on every update, whoever writes."""
    return models.DateTimeField(db_default=Now(), editable=False)
