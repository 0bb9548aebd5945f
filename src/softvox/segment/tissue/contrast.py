"""A scan's contrast, as the user states it or the networks see it."""

from softvox.anatomy.appearance import CONTRASTS, Appearance
from softvox.errors import InputError, Option

NO_CONTRAST_PERCENT = 3.5  # between gray and white matter
_CONTRADICTED = 0.9  # with less probability of another, the user's word stands
_SURELY_PD = 0.99  # a FLAIR whose fluid was poorly suppressed looks much like one
_ONE_MODEL = ("t2", "pd")  # one shades into the other with its echo time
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


def probability_of_another(appearance: Appearance, contrast: str) -> float:
    """The probability that the scan has another contrast than this."""
    return 1 - sum(
        appearance.contrasts[name] for name in (_ONE_MODEL if contrast in _ONE_MODEL else [contrast])
    )


def name_contrast(appearance: Appearance, stated: str | None, means: tuple[float, ...], limbic: float) -> str:
    """The `stated` contrast, unless the networks plainly contradict it; else the one that they see."""
    if not stated:
        return appearance.contrast
    csf, gm, wm = means
    if (
        stated in ("t1", "flair")
        and csf < wm / 2
        and 100 * max(abs(gm - wm), abs(limbic - wm)) < NO_CONTRAST_PERCENT * wm
    ):
        return stated  # nothing tells the two apart
    limit = _SURELY_PD if (stated, appearance.contrast) == ("flair", "pd") else _CONTRADICTED
    if appearance.is_structural and probability_of_another(appearance, stated) > limit:
        raise contradiction(stated, appearance.contrast)
    return stated
