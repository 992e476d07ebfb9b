from venues.models.halls import Seat, Section, Venue, Zone
from venues.models.organiser import Fund, OrganiserSettings
from venues.models.programme import Picture, Price, Production, Show, StandingRoom, TicketType
from venues.models.proposals import PlanProposal
from venues.models.series import Night, Series

__all__ = [
    "Fund",
    "Night",
    "OrganiserSettings",
    "Picture",
    "PlanProposal",
    "Price",
    "Production",
    "Seat",
    "Section",
    "Series",
    "Show",
    "StandingRoom",
    "TicketType",
    "Venue",
    "Zone",
]
