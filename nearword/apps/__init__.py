"""Ways in for apps: HTTP with a search page, MCP, retrievers and the demo."""
