"""Decoding the predictive method of format version 1, which went through a chunk one voxel at a time."""
