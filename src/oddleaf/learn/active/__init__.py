"""Choosing questions, and predicting while the answers come in."""
