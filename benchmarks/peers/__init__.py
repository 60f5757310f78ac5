"""oddleaf beside its peers: `jobs` say what runs, `harness` runs it, and `records` keeps it."""
