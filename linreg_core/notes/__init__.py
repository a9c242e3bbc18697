"""Notes as data, and the only place where they become sentences."""
