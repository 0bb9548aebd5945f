import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from softvox.cortex.find import Cortex
    from softvox.norms.scores import Score


def show_reasons(reasons: Sequence[str]) -> None:
    for reason in reasons:
        print("Warning:", reason, file=sys.stderr)


def show_thickness(cortex: "Cortex") -> None:
    rows = cortex.desikan_killiany.rows
    sides = (
        f"{side} " + (f"n/a ({row.note})" if row.note else f"{row.thickness_mm:.2f} mm")
        for side, row in (("left", rows["ctx-lh"]), ("right", rows["ctx-rh"]))
    )
    print("Thickness:", f"n/a; {why}" if (why := cortex.no_thickness) else ", ".join(sides))


def show_centiles(scores: Sequence["Score"], *, is_rough: bool) -> None:
    rows = {row.name: row for row in scores}
    left, right = rows["Left-Hippocampus"], rows["Right-Hippocampus"]
    sides = (
        f"{side} " + (f"n/a ({row.note})" if row.note else f"{row.centile:.1f} (z {row.z:+.1f})")
        for side, row in (("left", left), ("right", right))
    )
    found = ", ".join(sides) + "; only rough without --reference" * is_rough
    print("Hippocampal centile:", f"n/a; {left.note}" if left.note == right.note != "" else found)


def show_verdict(verdict: str, reasons: Sequence[str]) -> None:
    print("Verdict:", verdict, flush=True)
    show_reasons(reasons)
