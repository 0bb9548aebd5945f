"""Results in, pages and pictures out."""
