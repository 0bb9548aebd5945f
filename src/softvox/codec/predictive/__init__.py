"""The predictive mode: an MLP gives the odds of each voxel, from its neighbors."""
