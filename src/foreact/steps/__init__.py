"""What step comes next, and toward which goal."""
