"""Any `transformers` object detector in place of ours."""
