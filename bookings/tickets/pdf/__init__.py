"""Tickets and receipts as PDF. Import its modules where they are used: most processes never need them."""
