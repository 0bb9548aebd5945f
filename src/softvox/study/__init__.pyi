from .group_level import StudySummary, summarize_study
from .participant_level import StudyResult, segment_study

__all__ = ["StudyResult", "StudySummary", "segment_study", "summarize_study"]
