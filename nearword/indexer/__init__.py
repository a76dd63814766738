"""Writing an index: building and merging segments, training the model, and syncing sources."""
