"""Fetches the refund and dispute events of the Stripe account, in case their webhooks never came.

A paid payment is not polled, so nothing else would notice a refund made in the dashboard, one that
failed after succeeding, or a dispute.
"""

from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from bookings.db import leases
from bookings.db.leases import Lease
from bookings.models import Payment, ProviderEvent, ProviderFeed
from bookings.payments.news import receive
from bookings.payments.provider import ProviderRefused

INTERVAL = timedelta(hours=1)
# Stripe keeps events for this long.
MEMORY = timedelta(days=30)
# Each pass starts this far back in the last, for clocks that differ and events that are listed late.
OVERLAP = timedelta(minutes=15)


def catch_up_with_stripe() -> int:
    """One page per lease, so a pass can stop anywhere and carry on from any machine."""
    if not settings.STRIPE_SECRET_KEY:
        return 0
    # A demo may inherit a real key from its shell, and has no business with that account.
    if settings.PAYMENT_PROVIDER != "stripe" and not Payment.objects.filter(provider="stripe").exists():
        return 0
    now = timezone.now()
    ProviderFeed.objects.get_or_create(
        provider="stripe", defaults={"due_at": now, "read_until": now - MEMORY}
    )
    return leases.work_through(ProviderFeed.objects.filter(provider="stripe"), _read_page)


def _read_page(lease: Lease[ProviderFeed]) -> None:
    from bookings.payments.stripe.events import fetch_charge_news

    feed, now = lease.subject, timezone.now()
    began_at = feed.pass_began_at or now
    try:
        page, more = fetch_charge_news(since=feed.read_until - OVERLAP, after=feed.cursor)
    except ProviderRefused:
        # Stripe may have forgotten the event that marked our place.
        lease.row.update(cursor="", pass_began_at=None)
        raise
    for news in page:
        receive("stripe", news)
    if more:
        lease.finish(due_at=feed.due_at, cursor=page[-1].event_id, pass_began_at=began_at)
        return
    # News that has waited this long for its payment was about another site's.
    ProviderEvent.objects.exclude(charge_ref="").filter(received_at__lt=now - MEMORY).update(charge_ref="")
    lease.finish(due_at=now + INTERVAL, cursor="", pass_began_at=None, read_until=began_at)
