"""Who is there: the micro-tube detectors and the tube metrics."""
