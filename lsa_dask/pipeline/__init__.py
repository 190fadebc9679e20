"""The stages of fit and transform."""
