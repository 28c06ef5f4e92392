"""Label files in, `Labels` out. A format is one module with `recognises` and `read`."""
