"""What the simulated buyers did and were told. The checker holds the site to it."""

from dataclasses import dataclass, field


@dataclass
class Story:
    """One booking, as its buyer saw it."""

    token: str
    # Every state that its page showed.
    told: set[str] = field(default_factory=set)
    told_not_charged: bool = False
    # Ticket codes and seat names, from the page that said "confirmed".
    codes: list[str] = field(default_factory=list)
    seats: list[str] = field(default_factory=list)
    # The bookings that the two halves of a double click led to.
    double_click: tuple[str, str] | None = None


@dataclass
class History:
    stories: dict[str, Story] = field(default_factory=dict)
    # Requests that got no answer, or a server error: they may or may not have been acted on.
    unknown: int = 0
    # Turns whose holders were sent to the back while they were still waiting.
    lost_turns: list[int] = field(default_factory=list)

    def story(self, token: str) -> Story:
        return self.stories.setdefault(token, Story(token))
