"""Stripe Checkout. Import these modules only where Stripe is in use: they load its SDK."""
