"""The published bounds, which hold for complete binary trees."""
