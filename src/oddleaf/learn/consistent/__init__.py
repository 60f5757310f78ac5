"""The tree that agrees with every answer, or a conflict that shows there is none."""
