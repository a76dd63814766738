"""What a search asks for: its terms, its syntax and its filters."""
