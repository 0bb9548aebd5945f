"""Synthetic scans with exact labels, drawn from label maps of whole heads."""
