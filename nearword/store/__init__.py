"""Immutable segments, and the manifest that publishes them."""
