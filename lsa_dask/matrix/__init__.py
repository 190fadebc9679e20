"""From counts to a weighted sparse matrix, and from rows to vectors. Knows nothing of files."""
