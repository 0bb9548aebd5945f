"""The variants of fuzzy c-means for data with outliers."""
