from venues.models.halls import Seat, Section, Venue, Zone
from venues.models.organiser import OrganiserSettings
from venues.models.programme import Picture, Price, Production, Show, StandingRoom, TicketType
from venues.models.proposals import PlanProposal

__all__ = [
    "OrganiserSettings",
    "Picture",
    "PlanProposal",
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
