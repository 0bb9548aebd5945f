"""What every method needs to know of a scan's intensities: its subject, noise and bias field."""
