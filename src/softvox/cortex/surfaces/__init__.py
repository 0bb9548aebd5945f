"""One side's white and pial meshes, and what is measured between them."""
