"""Prometheus metrics. Only `view` is imported while they are switched off."""
