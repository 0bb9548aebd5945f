"""Outlining a tumor: asymmetry says where it is, and fuzzy clustering how far it reaches."""
