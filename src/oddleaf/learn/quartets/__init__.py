"""The unrooted tree that shows most of the source trees' quartets."""
