"""Trees and triplets: the two types that everything else takes and returns."""
