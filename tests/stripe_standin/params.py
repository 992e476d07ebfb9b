"""Decodes Stripe's form encoding, and refuses parameters that the SDK's own types lack."""

import re
import sys
from urllib.parse import parse_qsl

from stripe import RequestOptions


class Refusal(Exception):
    def __init__(self, message, *, status=400, kind="invalid_request_error", **details):
        self.status = status
        self.body = {"error": {"type": kind, "message": message, **details}}


class BadParameter(Refusal):
    """Refused before any work began, so not remembered under the idempotency key."""


def decode(text):
    """`a[0][b]=1` becomes {"a": [{"b": "1"}]}."""
    tree = {}
    for name, value in parse_qsl(text, keep_blank_values=True):
        *path, last = re.findall(r"[^\[\]]+", name)
        node = tree
        for part in path:
            node = node.setdefault(part, {})
        node[last] = value
    return _with_lists(tree)


def _with_lists(node):
    if not isinstance(node, dict):
        return node
    values = {name: _with_lists(value) for name, value in node.items()}
    return list(values.values()) if node and all(name.isdigit() for name in node) else values


def check(params, shape):
    known = {name: str(hint) for name, hint in shape.__annotations__.items()}
    for name, value in params.items():
        if name not in known or name in RequestOptions.__annotations__:
            raise BadParameter(f"Received unknown parameter: {name}", code="parameter_unknown", param=name)
        nested = re.search(r"\w+Params[A-Z]\w+", known[name])
        choices = re.findall(r"'(\w+)'", known[name]) if "Literal[" in known[name] else []
        for item in value if isinstance(value, list) else [value]:
            if nested and isinstance(item, dict):
                check(item, getattr(sys.modules[shape.__module__], nested[0]))
            elif choices and isinstance(item, str) and item not in choices:
                raise BadParameter(f"Invalid {name}: {item}", param=name)
