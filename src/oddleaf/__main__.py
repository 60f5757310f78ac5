"""`python -m oddleaf`."""

from oddleaf.cli import main

main()
