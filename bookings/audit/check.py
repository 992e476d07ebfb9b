from typing import NamedTuple


class Check(NamedTuple):
    """A query that returns no rows while its promise holds.

    Each row is one breach. Its columns fill the `{}` of `message`, and must hold no personal data.
    """

    promise: int
    name: str
    message: str
    sql: str
