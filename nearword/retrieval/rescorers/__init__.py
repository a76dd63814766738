"""Costlier evidence: neighbours, bigrams, feedback and exact matches."""
