"""Telling other programs what happens: the events, sold-out shows, and sending."""
