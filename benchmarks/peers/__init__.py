"""oddleaf beside its peers: `jobs` say what runs, `harness` runs it, and `page` reports it."""
