"""Population search for FCM's starting centers. Nothing here imports scikit-learn or SciPy."""

from softvox.cluster.seeding.search import search_centers

__all__ = ["search_centers"]
