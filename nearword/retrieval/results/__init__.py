"""What a search returns: hits, with their snippets and explanations."""
