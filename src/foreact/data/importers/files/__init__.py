"""Reads archives, XML, JSON, pickles and tables within the limits. Knows no label format."""
