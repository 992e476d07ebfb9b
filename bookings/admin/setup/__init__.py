"""The menu's "Site": the organiser, staff accounts and people's data."""
