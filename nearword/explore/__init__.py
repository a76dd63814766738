"""Two-dimensional maps of words, documents, vectors, graphs and ratings."""
