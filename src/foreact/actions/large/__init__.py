"""A large encoder that knows both pictures and words."""
