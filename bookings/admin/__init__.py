"""The staff side, grouped by the sections of its menu. `site` is the whole; `registry` fills it."""
