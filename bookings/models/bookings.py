"""What was asked for, by whom, and what became of it."""

from datetime import datetime

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Lower, Now
from django.urls import reverse

from bookings.models.base import by_time, new_reference, new_token, only_where_set
from bookings.models.orders import Order
from venues.models import Seat, Series, Show, TicketType, Zone
from venues.models.fields import TaxRateField

# A hold is live until its deadline, and overdue from then until something marks it expired. Its places are
# for sale as soon as it is overdue. These say so for plain SQL, of a booking called `b`.
LIVE_HOLD = "b.status = 'held' AND b.expires_at > statement_timestamp()"
OVERDUE_HOLD = "b.status = 'held' AND b.expires_at <= statement_timestamp()"


def live_hold(via: str = "") -> Q:
    """`via` leads from another model to its booking, as in "booking__"."""
    return Q(**{f"{via}status": Booking.Status.HELD, f"{via}expires_at__gt": Now()})


def overdue_hold(via: str = "") -> Q:
    return Q(**{f"{via}status": Booking.Status.HELD, f"{via}expires_at__lte": Now()})


class Booking(models.Model):
    class Status(models.TextChoices):
        HELD = "held"
        CONFIRMED = "confirmed"
        CANCELLED = "cancelled"
        EXPIRED = "expired"
        RELEASED = "released"

    class Channel(models.TextChoices):
        WEB = "web"
        COUNTER = "counter"
        PHONE = "phone"
        WAITLIST = "waitlist"
        RENEWAL = "renewal"
        IMPORT = "import", "Previous system"
        API = "api", "API"

    class EndedBy(models.TextChoices):
        EXCHANGE = "exchange"
        SHOW_CANCELLED = "show_cancelled"
        RESALE = "resale"
        # Of a hold: it had a place whose seller then came in with their ticket.
        SELLER_CAME = "seller_came"

    token = models.CharField(max_length=32, default=new_token, editable=False)
    reference = models.CharField(max_length=8, default=new_reference, editable=False)
    show = models.ForeignKey(Show, models.PROTECT, related_name="bookings", db_index=False)
    # A plain hold has none. It gets one when paying starts, or staff take it over.
    order = models.ForeignKey(
        Order, models.PROTECT, null=True, blank=True, related_name="bookings", db_index=False
    )
    status = models.CharField(max_length=12, choices=Status, default=Status.HELD)
    # Why it was cancelled or released, unless someone simply asked for that.
    ended_by = models.CharField(max_length=14, choices=EndedBy, blank=True, default="", db_default="")
    channel = models.CharField(max_length=12, choices=Channel, default=Channel.WEB)
    language = models.CharField(max_length=10, default="en")
    staff = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    api_key = models.ForeignKey(
        "ApiKey", models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    replaces = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="replacements", db_index=False
    )

    # The series in whose sale it was made: a night of a subscription, or one held early for a package.
    series = models.ForeignKey(
        Series, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    subscription = models.ForeignKey(
        "Subscription", models.PROTECT, null=True, blank=True, related_name="bookings", db_index=False
    )
    # Some of its lines have a package's price, which holds only if the rest of the package is paid with it.
    in_package = models.BooleanField(default=False, db_default=False)

    # Personal data. `buyer` is the random id in the browser's cookie.
    buyer = models.CharField(max_length=32, blank=True)
    name = models.CharField(max_length=200, blank=True)
    email = models.EmailField("e-mail", blank=True)
    # For the limits per person and per network: the normalised e-mail, and a keyed hash of the IP address.
    email_key = models.CharField(max_length=300, blank=True, default="", db_default="")
    ip_hash = models.CharField(max_length=32, blank=True, default="", db_default="")

    # Goes up when the lines or the order change. A payment for an older revision is refunded.
    revision = models.PositiveIntegerField(default=1)
    # A digest of the request that made the lines, and the forms that sent it. Repeats replay.
    choice = models.CharField(max_length=32, blank=True)
    nonces = ArrayField(models.CharField(max_length=32), default=list)

    currency = models.CharField(max_length=3)
    total_minor = models.PositiveBigIntegerField()
    # The parts of the total that gift cards pay, and that the tickets given up in an exchange are worth.
    gift_minor = models.PositiveBigIntegerField(default=0, db_default=0)
    credit_minor = models.PositiveBigIntegerField(default=0, db_default=0)
    code = models.ForeignKey("Code", models.PROTECT, null=True, blank=True, related_name="+", db_index=False)
    # Made before the sale opened, so every ticket needs the code.
    is_presale = models.BooleanField(default=False, db_default=False)
    is_comp = models.BooleanField("complimentary", default=False, db_default=False)
    # Sold on invoice, with tickets that go out only once that is paid.
    is_withheld = models.BooleanField(default=False, db_default=False)
    # Set once it has had a code, extras or gift money. Other bookings are spared the queries for them.
    has_addons = models.BooleanField(default=False, db_default=False)
    # Likewise, once one of its tickets has been listed for resale.
    has_resales = models.BooleanField(default=False, db_default=False)
    created_at = models.DateTimeField(db_default=Now())
    expires_at = models.DateTimeField()
    extended = models.BooleanField(default=False)
    confirmed_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        permissions = [("give_comp", "Can give complimentary tickets")]
        constraints = [
            models.UniqueConstraint(fields=["token"], name="booking_token_is_random"),
            models.UniqueConstraint(fields=["reference"], name="booking_reference_is_random"),
            models.UniqueConstraint(
                # The buyer comes first, so that its index also finds a basket.
                fields=["buyer", "show"],
                condition=Q(status="held", channel="web") & ~Q(buyer=""),
                name="one_hold_per_buyer_and_show",
            ),
            models.CheckConstraint(
                condition=Q(status__in=["held", "expired", "released"], confirmed_at__isnull=True)
                | Q(status__in=["confirmed", "cancelled"], confirmed_at__isnull=False),
                name="booking_status_is_known",
            ),
            models.CheckConstraint(
                condition=Q(confirmed_at__isnull=True) | Q(order__isnull=False), name="sale_has_an_order"
            ),
            models.CheckConstraint(
                condition=Q(total_minor__gte=F("gift_minor") + F("credit_minor")),
                name="nothing_due_below_zero",
            ),
        ]
        indexes = [
            models.Index(fields=["show", "buyer"], name="booking_by_buyer"),
            models.Index(fields=["order"], condition=Q(order__isnull=False), name="booking_by_order"),
            models.Index(
                fields=["series", "buyer"], condition=Q(series__isnull=False), name="booking_by_series"
            ),
            models.Index(
                fields=["subscription"],
                condition=Q(subscription__isnull=False),
                name="booking_by_subscription",
            ),
            models.Index(fields=["expires_at"], condition=Q(status="held"), name="hold_by_deadline"),
            models.Index(fields=["show", "ip_hash"], condition=Q(status="held"), name="hold_by_ip"),
            models.Index(fields=["email_key"], condition=~Q(email_key=""), name="booking_by_person"),
            models.Index(Lower("email"), condition=~Q(email=""), name="booking_by_email"),
            models.Index(fields=["buyer"], condition=Q(email="") & ~Q(buyer=""), name="nameless_by_buyer"),
            only_where_set("confirmed_at", name="booking_by_sale"),
            only_where_set("replaces", name="booking_by_replaced"),
        ]

    def __str__(self) -> str:
        return self.reference

    def get_absolute_url(self) -> str:
        return reverse("booking", args=[self.token])

    def is_live(self, now: datetime) -> bool:
        return self.status == self.Status.HELD and self.expires_at > now

    def is_overdue(self, now: datetime) -> bool:
        return self.status == self.Status.HELD and self.expires_at <= now

    @property
    def is_exchanged(self) -> bool:
        return self.ended_by == self.EndedBy.EXCHANGE

    @property
    def is_resold(self) -> bool:
        return self.ended_by == self.EndedBy.RESALE

    @property
    def state(self) -> str:
        """Its status as people should read it."""
        return "exchanged" if self.is_exchanged else "resold" if self.is_resold else self.status

    @property
    def due_minor(self) -> int:
        """What is, or was, to be paid in money."""
        return self.total_minor - self.gift_minor - self.credit_minor


class Line(models.Model):
    """One ticket as it was asked for, at the price of that moment. Standing lines have no seat."""

    booking = models.ForeignKey(Booking, models.PROTECT, related_name="lines")
    zone = models.ForeignKey(Zone, models.PROTECT, related_name="+", db_index=False)
    seat = models.ForeignKey(Seat, models.PROTECT, null=True, related_name="+", db_index=False)
    ticket_type = models.ForeignKey(TicketType, models.PROTECT, related_name="+", db_index=False)
    price_minor = models.PositiveBigIntegerField()
    fee_minor = models.PositiveBigIntegerField()
    tax_rate = TaxRateField()
    tax_minor = models.PositiveBigIntegerField()
    # What was taken off to make `price_minor`, and the code if this ticket counts as a use of one.
    discount_minor = models.PositiveBigIntegerField(default=0, db_default=0)
    code = models.ForeignKey("Code", models.PROTECT, null=True, related_name="lines", db_index=False)
    # The tier that it counts against, and what a tier and a group discount took off when it was held.
    tier = models.ForeignKey("Tier", models.PROTECT, null=True, related_name="lines", db_index=False)
    tier_minor = models.PositiveBigIntegerField(default=0, db_default=0)
    group_minor = models.PositiveBigIntegerField(default=0, db_default=0)
    # The part of the fee that the discount left no room for. It returns if the discount goes.
    waived_fee_minor = models.PositiveBigIntegerField(default=0, db_default=0)
    # In an oversold zone, the credit that was promised should there be no room.
    compensation_minor = models.PositiveBigIntegerField(default=0, db_default=0)
    # The code-only type that staff gave this ticket, while the buyer has changed it to another.
    given_type = models.ForeignKey(TicketType, models.SET_NULL, null=True, related_name="+", db_index=False)
    # The series whose price it has a share of. `discount_minor` is then what that saves on the single price.
    series = models.ForeignKey(Series, models.PROTECT, null=True, related_name="+", db_index=False)
    season_ticket = models.ForeignKey(
        "SeasonTicket", models.PROTECT, null=True, related_name="lines", db_index=False
    )
    # A free place that staff gave a group.
    is_free = models.BooleanField(default=False, db_default=False)
    # Personal data: the name on the ticket, where that is asked for.
    guest_name = models.CharField(max_length=200, blank=True, default="", db_default="")
    # In an exchange, the ticket that is given up for this one.
    replaces = models.ForeignKey("Ticket", models.PROTECT, null=True, related_name="+", db_index=False)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.CheckConstraint(
                condition=Q(fee_minor__lte=F("price_minor"), tax_minor__lte=F("price_minor")),
                name="fee_and_tax_are_inside_the_price",
            )
        ]
        indexes = [
            models.Index(fields=["code"], condition=Q(code__isnull=False), name="line_by_code"),
            models.Index(fields=["tier"], condition=Q(tier__isnull=False), name="line_by_tier"),
            only_where_set("replaces", name="line_by_replaced"),
            models.Index(
                fields=["season_ticket"],
                condition=Q(season_ticket__isnull=False),
                name="line_by_season_ticket",
            ),
        ]

    def __str__(self) -> str:
        return str(self.seat or self.zone)

    @property
    def listed_minor(self) -> int:
        """Its price before anything was taken off."""
        return self.price_minor + self.discount_minor

    @property
    def tiered_minor(self) -> int:
        return self.listed_minor - self.tier_minor


class BookingEvent(models.Model):
    """A booking's history. `detail` never holds personal data, so it never needs erasing."""

    booking = models.ForeignKey(Booking, models.PROTECT, related_name="events")
    at = models.DateTimeField(db_default=Now())
    kind = models.CharField(max_length=30)
    detail = models.TextField(blank=True)
    # The form that caused it, where nothing else would show that the form has been acted on.
    nonce = models.CharField(max_length=32, blank=True, default="", db_default="")
    staff = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False
    )

    class Meta:
        ordering = ["id"]
        verbose_name = "history entry"
        verbose_name_plural = "history"
        indexes = [by_time("at", name="history_by_time")]

    def __str__(self) -> str:
        return self.kind.replace("_", " ").capitalize()
