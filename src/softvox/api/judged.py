"""What a result with a verdict has, and how it behaves when it has failed."""

import html
import os
from abc import abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from softvox.api.result import Result
from softvox.errors import InputError, Option
from softvox.io.atomic import Content
from softvox.io.json_files import json_bytes
from softvox.io.scans import ScanFile
from softvox.report.heading import Heading
from softvox.segment.quality.verdict import Judgement

QUALITY, REPORT = "quality.json", "report.html"


def label_of(file: ScanFile) -> str:
    """What a page calls a scan by default: its file, with two folders that lie beneath any home folder."""
    if not file.paths:
        return "An image in memory"
    if file.is_dicom:  # such a folder or zip is often named after the patient
        return "DICOM " + file.stem.replace("-", " ").replace("_", ", ")
    # resolve() would follow a link into an annex, and home() raises where there is none.
    path, home = Path(os.path.abspath(file.paths[0])), os.path.expanduser("~")  # noqa: PTH100, PTH111
    return "/".join(path.relative_to(home if path.is_relative_to(home) else path.anchor).parts[-3:])


def verdict_fields(judgement: Judgement) -> dict[str, object]:
    figures, errors = (
        {name: round(value, 3) for name, value in values.items()}
        for values in (judgement.metrics, judgement.expected_errors)
    )
    content = {"verdict": judgement.verdict, "reasons": judgement.reasons, "figures": figures}
    return {**content, **({"expected_error_percent": errors} if errors else {})}


def failure_of(subject: str, judgement: Judgement, report: Path | None) -> InputError:
    look = f"see {report}, and " if report else ""
    return InputError(
        f"{subject} fails its check: {' '.join(judgement.faults).rstrip('.')}",
        (look + "to have its results anyway, give ", Option("keep_failed", True)),
        parameter="keep_failed",
    )


@dataclass(frozen=True, eq=False)
class Judged(Result):
    judgement: Judgement = field(repr=False, kw_only=True)
    label: str = field(default="", kw_only=True)  # what its page calls it
    subject: ClassVar[str] = "the scan"

    @property
    def verdict(self) -> str:
        """One of "pass", "check" and "fail"."""
        return self.judgement.verdict

    @property
    def reasons(self) -> list[str]:
        """Why it did not pass, the worst first."""
        return self.judgement.reasons

    @property
    def quality(self) -> dict[str, float]:
        """The quality metrics behind the verdict."""
        return self.judgement.metrics

    @property
    def heading(self) -> Heading:
        return Heading(self.label, self.source)

    @abstractmethod
    def report(self) -> bytes: ...

    def _repr_html_(self) -> str:
        """A notebook shows the report, in a frame that keeps its styles and scripts apart."""
        frame = 'title="softvox report" sandbox="allow-scripts" style="width: 100%; height: 720px; border: 0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.report().decode())}"></iframe>'

    @property
    def is_void(self) -> bool:
        """Whether it has failed, and none of its results stands."""
        return self.verdict == "fail"

    def quality_file(self) -> bytes:
        return json_bytes(verdict_fields(self.judgement))

    @property
    def verdict_files(self) -> dict[str, Content]:
        """All that a failed scan gets."""
        return {REPORT: self.report, QUALITY: self.quality_file}

    def failure(self, report: Path | None = None) -> InputError:
        return failure_of(self.subject, self.judgement, report)

    def raise_if_failed(self, keep_failed: bool) -> None:
        if self.is_void and not keep_failed:
            raise self.failure()

    def save_unless_failed(
        self, output: str | os.PathLike[str], *, keep_failed: bool = False, force: bool = False
    ) -> dict[str, Path]:
        """As `save`; but a failed scan gets only its report and verdict, and then raises."""
        if not self.is_void or keep_failed:
            return self.save(output, force=force)
        raise self.failure(self._write(self.verdict_files, output, force)[REPORT])
