"""Tables of answers and of questions."""
