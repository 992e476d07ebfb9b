"""The menu's "Front of house": the box office, the door, cash-up and reports."""
