"""Log lines for what an operator wants to know of. They carry references and ids, never personal data."""

import logging
from functools import partial

from django.db import transaction

logger = logging.getLogger("ticketing.events")


def log(event: str, message: str, *, level: int = logging.INFO, **facts: object) -> None:
    """Written on commit, so a transaction that starts again logs once."""
    transaction.on_commit(
        partial(logger.log, level, "%s", message, extra={"facts": {"event": event, **facts}})
    )
