"""One scrape: this `serve`'s counters, added up over its processes, and the whole site's gauges."""

from collections.abc import Iterator

from django.db import Error
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from bookings import tallies
from bookings.db import outages
from ticketing.metrics.gauges import read_gauges

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def scrape() -> bytes:
    registry = CollectorRegistry()
    if folder := tallies.current_folder():
        MultiProcessCollector(registry, folder)
    registry.register(_Tables())
    return generate_latest(registry)


class _Tables(Collector):
    def collect(self) -> Iterator[Metric]:
        try:
            gauges = read_gauges()
        except Error as error:
            if not outages.database_is_away(error):
                raise
            gauges = []
        yield GaugeMetricFamily("ticketing_database_up", "1 if the database answered.", int(bool(gauges)))
        for gauge in gauges:
            labels = [gauge.label] if gauge.label else []
            family = GaugeMetricFamily(f"ticketing_{gauge.name}", gauge.meaning, labels=labels)
            for label, value in gauge.values.items():
                family.add_metric([label] if gauge.label else [], value)
            yield family
