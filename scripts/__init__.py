"""The set-up behind `make`. It runs on a bare Python, so it uses only the standard library."""
