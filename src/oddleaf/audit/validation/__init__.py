"""Training and testing a classifier under each kind of folds, and what may then be claimed."""
