"""Simulated people: bodies that chain everyday actions, and the cameras that see them."""
