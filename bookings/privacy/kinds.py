"""Each kind of row that holds personal data: when it must wait, and how it is wiped."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Case, CharField, Exists, F, OuterRef, Q, QuerySet, Value, When
from django.db.models.expressions import RawSQL
from django.db.models.functions import Cast, Concat, Now

from bookings.customers import records
from bookings.invoices import debts
from bookings.invoices.documents import Buyer
from bookings.mail.mime import message_id
from bookings.models import (
    Admission,
    Answer,
    Billing,
    Booking,
    BookingEvent,
    Customer,
    GiftCard,
    Invoice,
    Item,
    LedgerEntry,
    Line,
    Mail,
    Membership,
    Order,
    Payment,
    PaymentPart,
    PlaceRequest,
    Refund,
    SandboxSession,
    Subscription,
    Ticket,
    WaitlistEntry,
)
from bookings.models.base import RANDOM_TOKEN
from bookings.models.bookings import live_hold
from venues.models.organiser import INVOICE_YEARS

Rows = QuerySet[Any]
ERASED = "erased"
# A booking can have these with no buyer, as when it was imported.
_HAS_ANSWERS = Exists(Answer.objects.filter(booking=OuterRef("id"))) | Exists(
    Line.objects.filter(booking=OuterRef("id")).exclude(guest_name="")
)


@dataclass
class Wiping:
    """Who asked, and the letters whose copies in the mail folder are to go as well."""

    staff_id: int | None = None
    message_ids: set[str] = field(default_factory=set)


@dataclass(frozen=True, eq=False)
class Kind:
    model: Any
    noun: str
    # The fields that are empty once it is wiped.
    personal: tuple[str, ...]
    wipe: Callable[[Rows, Wiping], object]
    # The way to the show and to the booking whose locks guard the row.
    show: str = ""
    booking: str = ""
    # Each reason to keep the row for now.
    waits: dict[str, Q | Exists] = field(default_factory=dict)
    # The rows that these details have been copied into.
    heirs: Callable[[Rows], Collection[int]] = lambda rows: ()

    @property
    def name(self) -> str:
        return self.model._meta.model_name

    def unwiped(self, *conditions: Q, **values: Any) -> Rows:
        rows = self.model.objects.filter(*conditions, **values)
        if self.model is Admission:
            return rows.exclude(buyer__startswith=f"{ERASED}:")
        named = ~Q(**dict.fromkeys(self.personal, ""))
        return rows.filter(named | _HAS_ANSWERS if self.model is Booking else named)

    def with_reason(self, rows: Rows) -> Rows:
        """`waits_for` is empty where the row can be wiped now."""
        whens = [When(condition, then=Value(reason)) for reason, condition in self.waits.items()]
        return rows.annotate(waits_for=Case(*whens, default=Value(""), output_field=CharField()))


def _wipe_bookings(bookings: Rows, wiping: Wiping) -> None:
    named = bookings.exclude(name="", email="").values_list("id", flat=True)
    BookingEvent.objects.bulk_create(
        BookingEvent(booking_id=booking_id, kind=ERASED, staff_id=wiping.staff_id) for booking_id in named
    )
    # After an exchange, a booking's refunds are of payments that name an earlier one.
    _wipe_errors(Refund.objects.filter(entries__booking__in=bookings))
    _wipe_mails(Mail.objects.filter(booking__in=bookings, ticket=None), wiping)
    # Money for an older revision is refunded. So a late payment buys no tickets that could reach no one.
    bookings.filter(confirmed_at=None).update(revision=F("revision") + 1)
    Answer.objects.filter(booking__in=bookings).delete()
    Line.objects.filter(booking__in=bookings).exclude(guest_name="").update(guest_name="")
    emails = set(bookings.values_list("email", flat=True))
    bookings.update(**dict.fromkeys(BOOKINGS.personal, ""))
    _wipe_shared(bookings, PaymentPart.objects.filter(booking__in=bookings), wiping)
    records.forget_unused(emails)


def _wipe_items(items: Rows, wiping: Wiping) -> None:
    _wipe_errors(Refund.objects.filter(entries__item__in=items))
    _wipe_mails(Mail.objects.filter(order__in=items.values("order"), booking=None), wiping)
    items.filter(paid_at=None).update(revision=F("revision") + 1, expires_at=None)
    emails = set(items.values_list("email", flat=True))
    items.update(nonce="", **dict.fromkeys(ITEMS.personal, ""))
    _wipe_shared(items, PaymentPart.objects.filter(item__in=items), wiping)
    records.forget_unused(emails)


def _wipe_shared(wiped: Rows, parts: Rows, wiping: Wiping) -> None:
    """Payments and orders keep their details while anything else that they are for still has them."""
    _wipe_payments(Payment.objects.filter(~PAYS_FOR_MORE, id__in=parts.values("payment")), wiping)
    details = {"order": OuterRef("id"), "name": OuterRef("name"), "email": OuterRef("email")}
    unused = ~Exists(Booking.objects.filter(**details)) & ~Exists(Item.objects.filter(**details))
    Order.objects.filter(unused, id__in=wiped.values("order")).update(
        name="", email="", customer=None, old_reference=""
    )


def _wipe_payments(payments: Rows, wiping: Wiping) -> None:
    # A provider's errors can quote the address, and its pay page shows it.
    payments.update(email="", card="", url="", last_error="")
    _wipe_errors(Refund.objects.filter(payment__in=payments))
    SandboxSession.objects.filter(key__in=payments.values("key")).update(card="")


def _wipe_errors(refunds: Rows) -> None:
    refunds.exclude(status__in=Refund.UNFINISHED).update(last_error="")


def _wipe_mails(mails: Rows, wiping: Wiping) -> None:
    wiping.message_ids.update(map(message_id, mails.only("key", "created_at")))
    # The key of "Find my tickets" is made from the address.
    mails.filter(booking=None, order=None).delete()
    unsent = When(status__in=[Mail.Status.WAITING, Mail.Status.UNDELIVERABLE], then=Value("dropped"))
    # Staff may just have pressed "Try again". The new token stops the worker that took it up.
    mails.update(
        to="",
        last_error="",
        status=Case(unsent, default=F("status")),
        due_at=None,
        lease_token=F("lease_token") + 1,
    )


def _wipe_holders(tickets: Rows, wiping: Wiping) -> None:
    _wipe_mails(Mail.objects.filter(booking__in=tickets.values("booking"), ticket__in=tickets), wiping)
    # The ticket stays passed on, so that the buyer never sees its code, but the holder's link ends.
    tickets.update(holder_name="", holder_email="", holder_token=RANDOM_TOKEN)


def _wipe_waitlist(entries: Rows, wiping: Wiping) -> None:
    _wipe_mails(Mail.objects.filter(party__in=entries), wiping)
    # The address goes first: without one, a party whose offer ends cannot be put back on the list.
    entries.update(email="")
    entries.filter(status=WaitlistEntry.Status.WAITING).update(status=WaitlistEntry.Status.LEFT)
    entries.update(email_key="", buyer="")


def _wipe_admissions(admissions: Rows, wiping: Wiping) -> None:
    # Not empty: they would all be one buyer, and the same as that of every erased booking.
    admissions.update(buyer=Concat(Value(f"{ERASED}:"), Cast("id", CharField())), ip_hash="")


def _wipe_customers(customers: Rows, wiping: Wiping) -> None:
    _wipe_mails(Mail.objects.filter(customer__in=customers), wiping)
    # A subscriber of the previous system has an order with nothing in it, which nothing else would reach.
    former = Subscription.objects.filter(former_order__customer__in=customers)
    former.update(ended_at=Now())
    Order.objects.filter(id__in=former.values("former_order")).update(name="", email="", old_reference="")
    Order.objects.filter(customer__in=customers).update(customer=None)
    records.wipe(customers)


def _wipe_billings(billings: Rows, wiping: Wiping) -> None:
    of_invoices = [Mail.Kind.INVOICE, Mail.Kind.INVOICE_PAID]
    _wipe_mails(Mail.objects.filter(order__in=billings.values("order"), kind__in=of_invoices), wiping)
    billings.update(email="", token=RANDOM_TOKEN)


def _same_order(invoices: Rows) -> list[int]:
    """A credit note copies its invoice's address, also after that was to be erased."""
    later = INVOICES.unwiped(billing__in=invoices.values("billing")).exclude(id__in=invoices.values("id"))
    return list(later.values_list("id", flat=True))


def _made_from(bookings: Rows) -> list[int]:
    """By an exchange, a fixture or an offer to renew."""
    seasons = bookings.values("subscription")
    later = Q(subscription__in=seasons) | Q(subscription__renewal__previous__in=seasons)
    copies = (
        Booking.objects.filter(later, email__in=bookings.values("email"))
        if bookings.exclude(subscription=None).exists()
        else []
    )
    return [each.id for each in (*Booking.objects.filter(replaces__in=bookings), *copies)]


def _reissued(tickets: Rows) -> list[int]:
    return [
        later.id
        for ticket in tickets
        for later in Ticket.objects.filter(
            Q(line=ticket.line_id) | Q(line__replaces=ticket),
            holder_email=ticket.holder_email,
            id__gt=ticket.id,
        )
    ]


_LIVE_HOLD = live_hold()
# A cancelled show's tickets stay valid until their refund has been arranged.
_TO_COME = Q(status=Ticket.Status.VALID) & (
    Q(booking__show__ends_at__gt=Now()) | Q(booking__show__status="cancelled")
)
_WAITING_MAIL = Mail.objects.filter(status=Mail.Status.WAITING)
_PAYMENTS = Payment.objects.filter(bookings=OuterRef("id"))
# Its card counts towards the limit of each show that it paid for, until the last of those is erased.
PAYS_FOR_MORE = Exists(
    PaymentPart.objects.filter(payment=OuterRef("id"), payment__applied=True).filter(
        Q(booking__email__gt="") | Q(item__email__gt="")
    )
)

BOOKINGS = Kind(
    Booking,
    "booking",
    ("name", "email", "email_key", "buyer", "ip_hash"),
    _wipe_bookings,
    show="show",
    booking="id",
    waits={
        "its show is over": Exists(Ticket.objects.filter(_TO_COME, booking=OuterRef("id"))),
        "its hold has ended": _LIVE_HOLD,
        "its payment is decided": Exists(_PAYMENTS.filter(status__in=Payment.UNDECIDED)),
        "its refund is paid": Exists(
            LedgerEntry.objects.filter(booking=OuterRef("id"), refund__status__in=Refund.UNFINISHED)
        ),
        "its payment has been reviewed": Exists(
            Payment.objects.filter(order=OuterRef("order")).exclude(review="")
        ),
        "its mail is sent": Exists(_WAITING_MAIL.filter(booking=OuterRef("id"))),
    },
    heirs=_made_from,
)
HOLDERS = Kind(
    Ticket,
    "passed-on ticket",
    ("holder_name", "holder_email"),
    _wipe_holders,
    show="booking__show",
    booking="booking",
    waits={
        "its show is over": _TO_COME,
        "its mail is sent": Exists(_WAITING_MAIL.filter(booking=OuterRef("booking"), ticket=OuterRef("id"))),
    },
    heirs=_reissued,
)
PAYMENTS = Kind(
    Payment,
    "payment",
    ("email", "card"),
    _wipe_payments,
    show="bookings__show",
    booking="bookings",
    waits={"it is decided": Q(status__in=Payment.UNDECIDED)},
)
MAILS = Kind(
    Mail,
    "mail",
    ("to",),
    _wipe_mails,
    show="booking__show",
    booking="booking",
    waits={"it is sent": Q(status=Mail.Status.WAITING)},
)
WAITLIST = Kind(WaitlistEntry, "waitlist place", ("email", "email_key", "buyer"), _wipe_waitlist, show="show")
ADMISSIONS = Kind(
    Admission,
    "queue turn",
    ("buyer", "ip_hash"),
    _wipe_admissions,
    show="show",
    waits={
        "the turn is over": Q(ended_at=None, expires_at__gt=Now()),
        "its hold has ended": Exists(
            Booking.objects.filter(_LIVE_HOLD, show=OuterRef("show"), buyer=OuterRef("buyer"))
        ),
    },
)
REQUESTS = Kind(
    PlaceRequest,
    "seat request",
    ("buyer", "ip_hash"),
    lambda requests, wiping: requests.update(buyer="", ip_hash=""),
    show="show",
    waits={"it is answered": Q(status=PlaceRequest.Status.WAITING)},
)
ITEMS = Kind(
    Item,
    "gift",
    ("name", "email", "buyer", "recipient", "message"),
    _wipe_items,
    waits={
        "its payment is decided": Exists(
            PaymentPart.objects.filter(item=OuterRef("id"), payment__status__in=Payment.UNDECIDED)
        ),
        "its refund is paid": Exists(
            LedgerEntry.objects.filter(item=OuterRef("id"), refund__status__in=Refund.UNFINISHED)
        ),
        "its mail is sent": Exists(_WAITING_MAIL.filter(order=OuterRef("order"))),
    },
)
NOTES = Kind(GiftCard, "gift card note", ("note",), lambda cards, wiping: cards.update(note=""))

BILLINGS = Kind(
    Billing,
    "invoicing address",
    ("email",),
    _wipe_billings,
    waits={
        "its invoice is paid": Exists(
            debts.with_open_amounts(Invoice.objects.filter(billing=OuterRef("id"))).filter(debts.unpaid())
        ),
        "its mail is sent": Q(is_stale=True) | Q(Exists(_WAITING_MAIL.filter(order=OuterRef("order")))),
    },
)
# Tax laws count from the end of the year in which it was issued.
STILL_KEPT = Q(
    issued_on__gte=RawSQL(
        """(date_trunc('year', now()) - interval '1 year'
            * coalesce((SELECT invoice_years FROM venues_organisersettings), %s))::date""",
        [INVOICE_YEARS],
    )
)
INVOICES = Kind(
    Invoice,
    "invoice",
    Buyer._fields,
    lambda invoices, wiping: invoices.update(**dict.fromkeys(Buyer._fields, "")),
    waits={"the time that invoices are kept for is over": STILL_KEPT},
    heirs=_same_order,
)
CUSTOMERS = Kind(
    Customer,
    "customer record",
    records.PERSONAL,
    _wipe_customers,
    waits={
        "its membership has ended": Exists(
            Membership.objects.filter(
                Q(customer=OuterRef("id")) | Q(customer__merged_into=OuterRef("id")),
                is_refunded=False,
                ends_at__gt=Now(),
            )
        )
    },
)
KINDS = (
    *(BOOKINGS, ITEMS, HOLDERS, PAYMENTS, MAILS, WAITLIST, ADMISSIONS, REQUESTS, NOTES),
    *(BILLINGS, INVOICES, CUSTOMERS),
)
