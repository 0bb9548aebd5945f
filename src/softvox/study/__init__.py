"""A BIDS study: which scans belong together, what is out of date, running them, and the group's tables."""
