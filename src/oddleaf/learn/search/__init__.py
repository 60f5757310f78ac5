"""Finding a tree when some of the answers are wrong."""
