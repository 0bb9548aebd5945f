"""Scan in, result out. One step a file."""
