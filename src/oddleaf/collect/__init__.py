"""The page that collects answers."""
