"""The compact detector: TPnet's micro-tubes on a small trunk, without classes."""
