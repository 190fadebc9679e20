"""The stored format: count shards, vectors, terms and the manifest."""
