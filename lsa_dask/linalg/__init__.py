"""The distributed randomized truncated SVD. Knows nothing of text or files."""
