"""BIDS datasets and their derivatives."""
