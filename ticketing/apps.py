import sys
from importlib import import_module

from django.apps import AppConfig

# django-q2 imports prometheus_client if it can, which every process would pay for with metrics off.
if "prometheus_client" not in sys.modules:
    sys.modules["prometheus_client"] = None  # type: ignore[assignment]  # Python's mark for "not there"
    try:
        import_module("django_q.conf")
    finally:
        del sys.modules["prometheus_client"]


class TicketingConfig(AppConfig):
    name = "ticketing"

    def ready(self) -> None:
        from ticketing import checks

        checks.register()
