"""The step recogniser for raw video: convolutions over looks and flow, then a GRU."""
