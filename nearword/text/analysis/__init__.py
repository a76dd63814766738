"""From text to words, terms and token streams."""
