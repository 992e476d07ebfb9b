"""Discount and presale codes: making them, which are good, and for how many tickets."""

from collections.abc import Iterable, Sequence

from django.db import IntegrityError, transaction
from django.db.models import Q, Sum
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from bookings.db import locks, transactions
from bookings.db.locks import Person
from bookings.errors import Invalid, Refused, Unavailable
from bookings.inventory.stock import make_counters
from bookings.models import Booking, Code, Counter, Line, Promotion, StockUse, Ticket
from bookings.models.base import READABLE, plain_code
from bookings.models.bookings import live_hold, overdue_hold
from bookings.orders import limits
from venues.models import Show
from venues.money import percent_of

MAX_CODES_AT_ONCE = 10_000

# 60 bits, so that even a large batch cannot be guessed.
RANDOM_LENGTH = 12


def find_code(typed: str, show: Show) -> Code:
    """The code, if it is good for the show now. Whether uses are left is settled when it is reserved."""
    code = Code.objects.select_related("promotion").filter(text=plain_code(typed[:100])).first()
    if not code:
        raise Invalid(_("We do not know that code. Please check it."))
    if show.is_series:
        raise Refused(_("Codes are for single shows, and not for a series."))
    promotion, now = code.promotion, timezone.now()
    shows = list(promotion.shows.values_list("id", flat=True))
    if (shows and show.id not in shows) or (
        promotion.amount_off_minor and promotion.currency != show.currency
    ):
        raise Refused(_("That code is not for this show."))
    if promotion.starts_at and now < promotion.starts_at:
        raise Refused(_("That code is not valid yet."))
    if promotion.ends_at and now >= promotion.ends_at:
        raise Refused(_("That code has expired."))
    return code


def usable_code(typed: str, show: Show, *, buyer: str = "") -> tuple[Code, int | None]:
    """A good code and how many tickets it covers for this browser, None for any number. Or Refused."""
    code = find_code(typed, show)
    # A new choice replaces the buyer's hold, so the uses in that hold are theirs to have again.
    own = Q(booking__show=show.id, booking__buyer=buyer) if buyer else Q(pk__in=[])
    return code, _require_cover(code, Person(buyer), own)


def cover_for(booking: Booking, code: Code) -> int | None:
    """How many tickets of this hold the code can cover, None for any number. Refused if it is none."""
    return _require_cover(code, Person(booking.buyer, booking.email_key), Q(booking=booking))


def _require_cover(code: Code, person: Person, own: Q) -> int | None:
    """Read with no lock, to tell the buyer. `stock.set_uses` decides."""
    uses = _uses_left(code.counter_id, own) if code.counter_id else None
    if uses == 0:
        spent = _("You have used all that your membership gives for this show.")
        raise Unavailable(spent if code.is_membership else _("That code has been used up."))
    allowed = left_for(code.promotion, person)
    if allowed and person.buyer:
        in_basket = Line.objects.filter(live_hold("booking__"), booking__buyer=person.buyer).exclude(own)
        allowed = max(0, allowed - in_basket.filter(code__promotion=code.promotion).count())
    if allowed == 0:
        raise over_limit(code.promotion)
    return min((count for count in (uses, allowed) if count is not None), default=None)


def _uses_left(counter_id: int, own: Q) -> int:
    """The uses that overdue holds have are free, though no sweep has returned them yet."""
    staying = ~Q(own | overdue_hold("booking__"), booking__status=Booking.Status.HELD)
    taken = StockUse.objects.filter(staying, bucket__counter=counter_id).aggregate(
        sum=Sum("amount", default=0)
    )
    return max(0, Counter.objects.get(id=counter_id).total - taken["sum"])


def cover_in_words(code: Code, tickets: int) -> str:
    text = ngettext(
        "The code %(code)s covers %(tickets)d ticket.",
        "The code %(code)s covers %(tickets)d tickets.",
        tickets,
    )
    if code.is_membership:
        text = ngettext(
            "Your membership covers %(tickets)d ticket here.",
            "Your membership covers %(tickets)d tickets here.",
            tickets,
        )
    return text % {"code": code, "tickets": tickets}


def discount_minor(promotion: Promotion, price_minor: int) -> int:
    """Off one ticket."""
    return min(price_minor, percent_of(price_minor, promotion.percent_off) + promotion.amount_off_minor)


def left_for(promotion: Promotion, person: Person) -> int | None:
    """How many more tickets the person may have with the promotion's codes. None for no limit."""
    if promotion.max_per_person is None:
        return None
    theirs = Ticket.objects.filter(booking__in=limits.bookings_of(person), status=Ticket.Status.VALID)
    return max(0, promotion.max_per_person - theirs.filter(line__code__promotion=promotion).count())


def over_limit(promotion: Promotion) -> Refused:
    return limits.OverLimit(_("That code is limited to %d per person.") % (promotion.max_per_person or 0))


def require_within_limit(booking: Booking, person: Person, paid_with: Sequence[Booking] = ()) -> None:
    """Again when paying, under the person's locks: only then are the e-mail address and card known."""
    if booking.code:
        left = left_for(booking.code.promotion, person)
        covered = Line.objects.filter(
            booking__in=[booking, *paid_with], code__promotion=booking.code.promotion
        )
        if left is not None and covered.count() > left:
            raise over_limit(booking.code.promotion)


@transaction.atomic
def add_codes(*, promotion: Promotion, texts: Iterable[str], uses: int | None) -> list[Code]:
    """`uses` is how many tickets each may be used for."""
    wanted = [plain_code(text) for text in texts]
    if len(wanted) > MAX_CODES_AT_ONCE:
        raise Invalid(f"At most {MAX_CODES_AT_ONCE:,} codes can be made at once.")
    if not all(0 < len(text) <= 40 for text in wanted) or len(set(wanted)) < len(wanted):
        raise Invalid("Each code needs 1 to 40 letters or digits, and must differ from the others.")
    if taken := Code.objects.filter(text__in=wanted).first():
        raise Refused(f"There is already a code {taken}.")
    counters = make_counters(uses, len(wanted)) if uses is not None else [None] * len(wanted)
    pairs = zip(wanted, counters, strict=True)
    return Code.objects.bulk_create(
        Code(promotion=promotion, text=text, counter=counter) for text, counter in pairs
    )


def add_named_code(*, promotion: Promotion, text: str, uses: int | None) -> list[str]:
    with transactions.all_or_busy():
        locks.lock_form(f"code:{plain_code(text)}")
        if not promotion.codes.filter(Q(counter__total=uses), text=plain_code(text)).exists():
            _add(promotion, [text], uses)
    return [plain_code(text)]


def add_unique_codes(*, promotion: Promotion, count: int, start: str, uses: int, nonce: str) -> list[str]:
    """The codes follow from the nonce and the secret key, so a repeat finds them already there."""
    texts = [plain_code(start) + _drawn(f"{promotion.id}:{nonce}:{uses}:{count}:{n}") for n in range(count)]
    with transactions.all_or_busy():
        locks.lock_form(nonce)
        if not promotion.codes.filter(text__in=texts).exists():
            _add(promotion, texts, uses)
    return texts


def _drawn(seed: str) -> str:
    digest = salted_hmac("bookings.codes", seed, algorithm="sha256").digest()
    return "".join(READABLE[byte % len(READABLE)] for byte in digest[:RANDOM_LENGTH])


def _add(promotion: Promotion, texts: list[str], uses: int | None) -> None:
    try:
        add_codes(promotion=promotion, texts=texts, uses=uses)
    except IntegrityError as error:
        if "text" not in transactions.constraint_name(error):
            raise
        raise Refused("Someone has just made the same code.") from error
