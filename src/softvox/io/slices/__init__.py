"""Folders and tables of 2-D slices."""
