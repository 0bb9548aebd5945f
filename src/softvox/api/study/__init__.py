"""Segmenting every scan of a BIDS dataset, here or on a Dask cluster."""

from softvox.api.study.participant import StudyResult, segment_study

__all__ = ["StudyResult", "segment_study"]
