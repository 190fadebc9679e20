"""What analysts do with a stored space: search, topics, clusters and discriminants."""
