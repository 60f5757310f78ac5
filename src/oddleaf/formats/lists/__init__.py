"""Tables that list things: names for ids, items, tips and vectors."""
