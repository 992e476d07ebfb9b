"""Where someone stands in a queue."""

from dataclasses import dataclass

from bookings.onsale.room import QueueStatus
from bookings.onsale.slots import Ahead


class NumberSpent(Exception):
    """The number has been used, or was called too long ago. Its holder needs a new one."""


@dataclass(frozen=True)
class Spot:
    """Someone's spot in the queue. Before the draw, and once inside, there is no turn or position."""

    status: QueueStatus
    inside: bool = False
    turn: int = 0
    position: int = 0
    # At the door: because their address has its share of the slots; because they sat idle inside.
    set_aside: bool = False
    was_idle: bool = False


def at_the_door(status: QueueStatus, turn: int, ahead: Ahead, *, was_idle: bool) -> Spot:
    position = (ahead.everyone if ahead.set_aside else ahead.due) + 1
    return Spot(status, turn=turn, position=position, set_aside=ahead.set_aside, was_idle=was_idle)
