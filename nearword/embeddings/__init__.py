"""Word vectors: trainers, losses and vector files."""
