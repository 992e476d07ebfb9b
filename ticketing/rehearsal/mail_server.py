"""A mail server on loopback. It notes whom each mail is for, passes none on, and can fall silent."""

import asyncio
from contextlib import suppress

from ticketing.rehearsal.browser import HOST
from ticketing.rehearsal.history import Followed, History, Mailed
from ticketing.rehearsal.scratch import free_port

MAX_MAIL_BYTES = 64 * 2**20


class MailServer:
    def __init__(self, history: History) -> None:
        self.history, self.port = history, free_port()
        self.silences = 0
        self._will_be_silent = False

    @property
    def url(self) -> str:
        return f"smtp://{HOST}:{self.port}"

    async def listen(self) -> asyncio.Server:
        self.history.note(Followed("mail"))
        return await asyncio.start_server(self._talk, HOST, self.port, limit=MAX_MAIL_BYTES)

    def fall_silent_once(self) -> None:
        """It will take the next mail's text, and say nothing until the site hangs up. That mail is lost."""
        self._will_be_silent = True

    async def _talk(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        recipient = ""
        writer.write(b"220 Ready\r\n")
        with suppress(OSError, EOFError):
            while line := (await reader.readline()).decode():
                if line.upper().startswith("RCPT"):
                    recipient = line.partition("<")[2].partition(">")[0]
                elif line.upper().startswith("DATA"):
                    writer.write(b"354 Go on\r\n")
                    await reader.readuntil(b"\r\n.\r\n")
                    if self._will_be_silent:
                        self._will_be_silent, self.silences = False, self.silences + 1
                        await reader.read()
                        break
                    self.history.note(Mailed(recipient))
                writer.write(b"250 OK\r\n")
        writer.close()
