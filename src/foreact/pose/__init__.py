"""Each person's joints, and a second opinion on whether a box holds a person."""
