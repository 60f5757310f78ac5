"""Answers and source trees as one input, and how a tree stands to them."""
