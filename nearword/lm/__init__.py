"""Next-word language models: Kneser-Ney, two neural networks, and their mixtures."""
