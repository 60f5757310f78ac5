"""A table of any format, read into one frame of text."""
