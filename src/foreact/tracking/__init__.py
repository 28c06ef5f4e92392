"""The same person as before: tracks and their identities."""
