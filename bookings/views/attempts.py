"""What a buyer has entered on the show page, and what came of it, so that the page can start from there."""

from dataclasses import dataclass, field
from typing import Any

from django.http import HttpRequest, QueryDict

from bookings.errors import Invalid, Refused
from bookings.views.buyers import whole_number
from venues.models.programme import MAX_TICKETS_PER_BOOKING

# Longer than any value that the quantity form can use.
MAX_VALUE_CHARACTERS = 30


@dataclass(frozen=True)
class Attempt:
    """Plain values only: it is a key of the drawn pages, and may travel in a cookie. Seats are place ids."""

    # The quantity form's fields.
    sent: dict[str, str] = field(default_factory=dict)
    # None leaves the buyer's own seats ticked.
    ticked: list[int] | None = None
    problem: str = ""
    http_status: int = 200
    retry_after_seconds: int = 0
    # Seats known to be taken, and others to offer for them.
    gone: list[int] = field(default_factory=list)
    instead: list[int] = field(default_factory=list)
    # The fewest groups that the party could sit in.
    groups: int = 0
    # The size of a party that was refused, and the one zone that it asked for.
    party: int = 0
    zone_id: int | None = None
    is_out_of_turn: bool = False
    is_about_code: bool = False

    @classmethod
    def refused(cls, refusal: Refused, **details: Any) -> "Attempt":
        answer: dict[str, Any] = {
            "problem": str(refusal),
            "http_status": refusal.http_status,
            "retry_after_seconds": refusal.retry_after_seconds,
        }
        return cls(**answer | details)

    @property
    def refusal(self) -> Refused | None:
        if not self.problem:
            return None
        refusal = Refused(self.problem)
        refusal.http_status, refusal.retry_after_seconds = self.http_status, self.retry_after_seconds
        return refusal


def quantity_fields(form: QueryDict) -> dict[str, str]:
    return {
        name: form.get(name, "")[:MAX_VALUE_CHARACTERS]
        for name in form
        if name in ("zone", "wheelchairs") or name.startswith("quantity")
    }


def chosen_in(fields: QueryDict) -> Attempt:
    """From one of the show page's forms."""
    sent = quantity_fields(fields)
    try:
        ticked = [whole_number(value, "") for value in fields.getlist("seat")[:MAX_TICKETS_PER_BOOKING]]
    except Invalid:
        return Attempt(sent)
    return Attempt(sent, ticked if ticked or not sent else None)


def runs_no_scripts(request: HttpRequest) -> bool:
    """Whether a browser without JavaScript sent the form. Programs that copy the field lack the header."""
    return "noscript" in request.POST and "HTTP_UPGRADE_INSECURE_REQUESTS" in request.META
