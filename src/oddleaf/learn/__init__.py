"""Learning a tree from answers."""
