"""The readers, a module for each family of formats."""
