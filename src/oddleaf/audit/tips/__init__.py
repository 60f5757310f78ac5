"""Joining a table's rows to the tips of a phylogeny."""
