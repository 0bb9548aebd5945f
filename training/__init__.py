"""Makes the weights of `softvox.anatomy` from made-up scans. See docs/anatomy.md."""
