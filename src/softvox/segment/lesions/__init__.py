"""White-matter lesions and masses: the networks say where they can be, and a FLAIR how far they reach."""
