"""Naming a scan's contrast from its tissues' levels."""

from softvox.errors import InputError, Option

CONTRASTS = ("t1", "t2", "pd", "flair")
# Levels against white matter's.
_DARK_FLUID = 0.75  # at most 0.5 in T1 and FLAIR scans, and about 1 or more in a PD
_T2_FLUID = 1.6
_BRIGHT_GRAY = 0.96  # limbic gray matter reaches 0.9 in T1 scans, and is at least 1.02 in FLAIRs
_DOUBT = 0.04  # nearer to that limit, the user's word stands
_LOOKS = {
    "t1": "its white matter is the brightest tissue, as in a T1",
    "flair": "its fluid is dark and its white matter no brighter than its gray, as in a FLAIR",
    **dict.fromkeys(("t2", "pd"), "its fluid is not darker than its white matter, as in a T2 or PD"),
}


def check_contrast(contrast: str | None) -> None:
    if contrast not in (None, *CONTRASTS):
        raise InputError(
            f"expected one of the contrasts {', '.join(CONTRASTS)}, got {contrast!r}", parameter="contrast"
        )


def contradiction(stated: str, found: str) -> InputError:
    return InputError(
        f"expected a {stated.upper()} scan, but {_LOOKS[found]}",
        ("correct ", Option("contrast"), " or leave it out"),
        parameter="contrast",
    )


def name_contrast(fluid: float, gray: float, white: float, stated: str | None) -> str:
    """The `stated` contrast, unless the levels plainly contradict it; else the one that they show."""
    if fluid > _DARK_FLUID * white:
        found, possible = "t2" if fluid > _T2_FLUID * min(gray, white) else "pd", {"t2", "pd"}
    else:
        found = "flair" if gray > _BRIGHT_GRAY * white else "t1"
        possible = {"t1", "flair"} if abs(gray / white - _BRIGHT_GRAY) < _DOUBT else {found}
    if stated and stated not in possible:
        raise contradiction(stated, found)
    return stated or found
