"""Makes the weights of `softvox.anatomy` from synthetic scans. See docs/anatomy.md."""
