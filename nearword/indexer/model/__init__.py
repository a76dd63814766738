"""Training an index's word vectors."""
