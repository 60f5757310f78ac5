"""What participants tell: how reliable each is, and whether two groups of them differ."""
