"""Reading many files as one input: only those that hold data, and each gene or person once."""
