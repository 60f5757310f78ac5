"""Tree files: Newick, NEXUS and lists of edges."""
