"""Parcels of the cortex, on a mesh's vertices and in an image."""
