"""One change at a time to a held booking, as its form makes them."""

from bookings.orders.amendments import Changes, Seen, amend, redeem


def change_ticket_types(*, booking, revision, types):
    amend(booking=booking, changes=Changes(types=types), seen=Seen(revision))


def set_extras(*, booking, quantities):
    amend(booking=booking, changes=Changes(extras=quantities), seen=Seen())


def use_code(*, booking, typed):
    """With nothing typed, none."""
    redeem(booking=booking, typed=typed)


def use_gift_card(*, booking, card):
    redeem(booking=booking, typed=card.code)
