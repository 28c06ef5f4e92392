"""Who is there: the compact detector, TPnet and hub detectors."""
