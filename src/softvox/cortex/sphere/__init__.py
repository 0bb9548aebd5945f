"""A white surface on the sphere: its folds, its place on fsaverage, and its values there."""
