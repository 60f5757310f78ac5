"""The shape of a tree, without names: its index, and algorithms on one or two shapes."""
