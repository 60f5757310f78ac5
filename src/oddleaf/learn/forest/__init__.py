"""Learning a weighted sum of trees."""
