"""The menu's "What is on": shows, productions, venues and their plans."""
