"""Fold-free maps of a closed mesh to a sphere, and their registration by values on the vertices."""

RADIUS = 100.0  # FreeSurfer's
