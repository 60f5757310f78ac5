"""Finding a tree for source trees that conflict."""
