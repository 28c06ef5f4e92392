"""What happened: results become events."""
