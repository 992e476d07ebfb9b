from venues.models.halls import Seat, Section, Venue, Zone
from venues.models.programme import Picture, Price, Production, Show, StandingRoom, TicketType

__all__ = [
    "Picture",
    "Price",
    "Production",
    "Seat",
    "Section",
    "Show",
    "StandingRoom",
    "TicketType",
    "Venue",
    "Zone",
]
