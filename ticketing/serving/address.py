"""Where the web server listens."""

import errno
import http.client
import ipaddress
import socket
import time
from dataclasses import dataclass

from ticketing.errors import SiteError

# A server that was killed a moment ago needs this long to let go of its port.
PORT_WAIT_SECONDS = 1.0


@dataclass(frozen=True)
class Address:
    ip: ipaddress.IPv4Address | ipaddress.IPv6Address
    port: int
    name: str

    @classmethod
    def resolve(cls, *, host: str, port: int) -> "Address":
        if not 1 <= port <= 65535:
            raise SiteError(f"--port must be between 1 and 65535, not {port}.")
        try:
            found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise SiteError(f"--host must be an address or a name of this machine, not {host!r}.") from None
        ip = ipaddress.ip_address(min(found)[4][0])  # IPv4 sorts first
        return cls(ip=ip, port=port, name=host.strip("[]"))

    @property
    def reachable_at(self) -> str:
        if self.ip.is_unspecified:
            return "127.0.0.1" if self.ip.version == 4 else "::1"
        return self.name

    @property
    def url(self) -> str:
        host = self.reachable_at
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"

    def require_free(self) -> None:
        """granian binds with SO_REUSEPORT, so it would silently share a port with another site."""
        family = socket.AF_INET if self.ip.version == 4 else socket.AF_INET6
        deadline = time.monotonic() + PORT_WAIT_SECONDS
        while True:
            try:
                socket.create_server((str(self.ip), self.port), family=family).close()
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise SiteError(f"Cannot listen on {self.name}:{self.port}: {error.strerror}.") from error
                if time.monotonic() > deadline:
                    raise SiteError(
                        f"Port {self.port} is in use. Stop what is using it, or choose another with --port."
                    ) from error
                time.sleep(0.1)
            else:
                return

    def is_healthy(self) -> bool:
        client = http.client.HTTPConnection(self.reachable_at, self.port, timeout=2)
        try:
            client.request("GET", "/healthz", headers={"Host": "localhost"})
            return client.getresponse().status == http.HTTPStatus.OK
        except (OSError, http.client.HTTPException):
            return False
        finally:
            client.close()
