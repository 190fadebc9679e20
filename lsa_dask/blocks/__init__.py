"""Dense and sparse matrices in chunks, and the kernels on them. Knows nothing of what they mean."""
