"""Finding files, running workers and resuming."""
