"""What people read: the overlay, pages and result files."""
