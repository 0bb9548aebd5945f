"""Outlining a tumor: the networks and asymmetry say where it is, and fuzzy clustering how far it reaches."""
