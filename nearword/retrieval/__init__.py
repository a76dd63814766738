"""From a query to hits: rankers, fusion, top-k, filters and snippets."""
