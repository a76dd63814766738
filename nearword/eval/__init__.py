"""Retrieval experiments: topics, judgments, runs and measures."""
