"""Exact search and similarity over a stored model."""
