"""Reading a file within the size limits, and writing one whole or not at all."""
