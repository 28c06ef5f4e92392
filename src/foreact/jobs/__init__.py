"""Whole jobs. Each joins data, a Stream and a report."""
