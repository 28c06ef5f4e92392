"""The data set folder and its tables."""
