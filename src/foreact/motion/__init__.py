"""Where each person will be."""
