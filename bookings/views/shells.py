"""A page rendered once, with blanks where each visitor's own values go. No token is ever kept in one."""

import secrets
import struct
import zlib
from collections.abc import Mapping
from functools import cached_property
from html import escape
from itertools import chain

# Unguessable, so that no one's text can pass for a blank.
_MARK = secrets.token_hex(12)
# A seat map shrinks to a tenth. A page without one is not worth the time.
COMPRESS_FROM_BYTES = 16_000

_GZIP_HEADER = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03"
_LAST_BLOCK = b"\x01\x00\x00\xff\xff"


def blank(name: str) -> str:
    return f"{_MARK}{name}{_MARK}"


class Shell:
    def __init__(self, html: str) -> None:
        pieces = html.encode().split(_MARK.encode())
        self._parts, self._names = pieces[::2], [name.decode() for name in pieces[1::2]]
        self.is_large = len(html) >= COMPRESS_FROM_BYTES

    def _values(self, values: Mapping[str, object]) -> list[bytes]:
        written = {
            name: b"%d" % value if type(value) is int else escape(str(value)).encode()
            for name, value in values.items()
        }
        return [*map(written.__getitem__, self._names), b""]

    def filled(self, values: Mapping[str, object]) -> bytes:
        return b"".join(chain.from_iterable(zip(self._parts, self._values(values), strict=True)))

    @cached_property
    def _deflated(self) -> list[bytes]:
        packer = zlib.compressobj(level=3, wbits=-zlib.MAX_WBITS)
        return [packer.compress(part) + packer.flush(zlib.Z_FULL_FLUSH) for part in self._parts]

    def gzipped(self, values: Mapping[str, object]) -> bytes:
        """The parts are compressed once. Values go between them uncompressed, which defeats BREACH."""
        pieces, checksum, size = [_GZIP_HEADER], 0, 0
        for part, deflated, value in zip(self._parts, self._deflated, self._values(values), strict=True):
            pieces += [deflated, struct.pack("<BHH", 0, len(value), len(value) ^ 0xFFFF), value]
            checksum, size = zlib.crc32(value, zlib.crc32(part, checksum)), size + len(part) + len(value)
        return b"".join([*pieces, _LAST_BLOCK, struct.pack("<II", checksum, size)])
