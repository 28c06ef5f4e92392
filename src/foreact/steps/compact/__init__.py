"""`steps-compact`: prototypes of the steps, a filter over their order, and a small head."""
