"""Making folds on a phylogeny, and choosing the tips to label next."""
