"""Whether a scan's results can be trusted: the metrics, the limits on them, and the expected error."""
