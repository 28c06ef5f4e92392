"""Follows a procedure from any model's `now`: its steady step, plan, mistakes and cycles."""
