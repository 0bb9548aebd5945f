"""Whether a scan's results can be trusted: the figures, the limits on them, and the expected error."""
