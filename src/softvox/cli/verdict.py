import sys
from collections.abc import Sequence


def show_reasons(reasons: Sequence[str]) -> None:
    for reason in reasons:
        print("Warning:", reason, file=sys.stderr)


def show_verdict(verdict: str, reasons: Sequence[str]) -> None:
    print("Verdict:", verdict, flush=True)
    show_reasons(reasons)
