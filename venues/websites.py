"""The organiser's own websites. Only a page on one of them is offered to buyers as their way back."""

import re
from dataclasses import dataclass

import idna
from django.core.exceptions import ValidationError

# Each is a line on every buyer's page.
MAX_WEBSITES = 10

_TYPED = re.compile(r"(?:(https?)://)?([^\s/\\:@?#]+)(?::([0-9]{1,5}))?/?", re.IGNORECASE)
_USUAL_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Website:
    scheme: str
    # As people read it, with a port that is not the usual one.
    name: str
    # The same, as browsers send it.
    host: str

    def __str__(self) -> str:
        return f"{self.scheme}://{self.name}"

    @property
    def roots(self) -> tuple[str, str]:
        """What its pages' addresses start with. The slash ends the host, however a browser reads the rest."""
        bare = self.host.removeprefix("www.")
        return f"{self.scheme}://{bare}/", f"{self.scheme}://www.{bare}/"


def read_websites(text: str) -> tuple[Website, ...]:
    """Raises ValidationError."""
    websites = tuple(dict.fromkeys(map(_read, text.split())))
    if len(websites) > MAX_WEBSITES:
        raise ValidationError(f"List at most {MAX_WEBSITES} websites.")
    return websites


def _read(typed: str) -> Website:
    problem = ValidationError(
        "“%(typed)s” is not a website such as https://www.example.org. Leave out any page after the name.",
        params={"typed": typed},
    )
    if not (found := _TYPED.fullmatch(typed)):
        raise problem
    scheme = (found[1] or "https").lower()
    try:
        host = idna.encode(found[2], uts46=True).decode()
        name = idna.decode(host)
    except UnicodeError:
        raise problem from None
    port = f":{int(found[3])}" if found[3] and int(found[3]) != _USUAL_PORTS[scheme] else ""
    return Website(scheme, name + port, host + port)
