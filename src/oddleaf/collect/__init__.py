"""The server that runs a study: its settings, its participants, and its pages."""
