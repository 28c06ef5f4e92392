"""The formats that users label in."""
