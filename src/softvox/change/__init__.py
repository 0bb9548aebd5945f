"""Two scans of one person in, their difference out."""
