"""The cerebral cortex as surfaces: tissues and regions in; meshes, thickness and parcels out."""
