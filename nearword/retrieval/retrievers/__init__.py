"""Rankers that score passages from postings or vectors alone."""
