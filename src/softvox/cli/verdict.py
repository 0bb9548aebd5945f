import sys
from collections.abc import Sequence


def show_verdict(verdict: str, reasons: Sequence[str]) -> None:
    print("Verdict:", verdict)
    for reason in reasons:
        print("Warning:", reason, file=sys.stderr)
