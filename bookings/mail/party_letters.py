"""What a party that is on invoice is told. Its tickets may be in several bookings, which it does not know."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from bookings.models import Booking, Mail, Ticket
from bookings.orders import ledger
from bookings.tickets.phrases import void_tickets
from bookings.tickets.wallets import with_places


def is_on_invoice(booking: Booking) -> bool:
    """Then the invoices say what it costs, as that may have changed since it was sold."""
    return bool(booking.staff_id) and ledger.on_account(booking.order_id or 0).exists()


def change_to_party(mail: Mail, booking: Booking) -> list[str]:
    """After tickets were given up. Empty unless some were, and a party on invoice remains."""
    if not is_on_invoice(booking):
        return []
    party = {"booking__order": booking.order_id, "booking__show": booking.show_id}
    void = Ticket.objects.filter(status=Ticket.Status.REFUNDED, **party)
    told = Mail.objects.filter(kind=mail.kind, to=mail.to, id__lt=mail.id, **party).last()
    names = void_tickets(with_places(void.filter(voided_at__gt=told.created_at) if told else void))
    if not (names and (count := Ticket.objects.filter(status=Ticket.Status.VALID, **party).count())):
        return []
    size = ngettext("Your party now has %d ticket.", "Your party now has %d tickets.", count) % count
    return [size, _("No longer valid: %s. Your other tickets still are.") % names]
