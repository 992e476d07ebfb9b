from venues.models.gates import Gate
from venues.models.halls import Seat, Section, Venue, Zone
from venues.models.organiser import Fund, MembershipPlan, OrganiserSettings
from venues.models.prices import ListPrice, Price, PriceList
from venues.models.programme import Label, Picture, Production, Show, StandingRoom, TicketType
from venues.models.proposals import PlanProposal
from venues.models.series import Night, Series

__all__ = [
    "Fund",
    "Gate",
    "Label",
    "ListPrice",
    "MembershipPlan",
    "Night",
    "OrganiserSettings",
    "Picture",
    "PlanProposal",
    "Price",
    "PriceList",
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
