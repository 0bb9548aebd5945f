"""Where a subject's files go, and the one rule for replacing files, over its folders."""

import logging
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from softvox.errors import InputError
from softvox.io.atomic import sweep
from softvox.io.outputs import Outputs, fingerprint, refusal

_log = logging.getLogger("softvox")
# What lies in these belongs to one scan and one mesh. MNE keeps its source spaces in bem.
_FOLDERS = ("mri", "surf", "label", "stats", "scripts", "touch", "bem")


def subject_folder(subject: str, subjects_dir: str | os.PathLike[str] | None) -> Path:
    name = subject.rstrip("/")  # as a shell completes it
    if not re.fullmatch(r"\w[\w.+@=,-]*", name):
        raise InputError(
            f"expected a subject's name of letters, digits and . _ -, with no folder in it, got {subject!r}",
            "give the folder with -sd",
            parameter="subject",
        )
    if not (parent := subjects_dir or os.environ.get("SUBJECTS_DIR")):
        raise InputError(
            "expected a folder for the subjects",
            "give -sd, or set SUBJECTS_DIR",
            parameter="subjects_dir",
        )
    return Path(parent).expanduser() / name


@dataclass(frozen=True)
class SubjectOutputs(Outputs):
    """The first of the `paths` lies in the subject's folder itself. No two share a name."""

    def _present(self) -> list[Path]:
        """Without hidden files, such as drafts."""
        found = (path for name in _FOLDERS for path in (self.record.parent / name).rglob("[!.]*"))
        return sorted(path for path in found if path.is_symlink() or not path.is_dir())

    def _foreign(self, paths: Iterable[Path]) -> list[Path]:
        """What is neither an input nor an unedited file of softvox's."""
        own, folder = replace(self, any_source=True), self.record.parent.resolve()
        inputs = {path.resolve() for path in self.inputs} - {folder, *folder.parents}  # DICOM's are folders

        def is_input(path: Path) -> bool:
            return not inputs.isdisjoint((path.resolve(), *path.resolve().parents))

        return [path for path in paths if not is_input(path) and own.objection(path)]

    def stale(self, current: Collection[Path]) -> list[Path]:
        names = self._read_record()[1].keys() - {fingerprint(path.name) for path in current}
        return [path for path in self._present() if fingerprint(path.name) in names]

    def check(self) -> None:
        """What users have added to this scan's own folder is no obstacle."""
        if (
            not self.force
            and self._read_record()[0] != self.source
            and (foreign := self._foreign(self._present()))
        ):
            raise refusal(
                f"{self.record.parent} holds files that are not from this scan, such as {foreign[0]}"
            )
        super().check()

    def _set_aside(self, paths: list[Path]) -> None:
        folder = self.record.parent
        aside = next(path for number in count(1) if not (path := folder / f"replaced/{number}").exists())
        for path in paths:
            (moved := aside / path.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
            path.rename(moved)
        _log.warning("Note: what was edited or is not softvox's has been moved to %s.", aside)

    @contextmanager
    def staging(self, *, recorded: bool = True, is_whole: bool = False) -> Iterator[Callable[[Path], Path]]:
        """By force, others' files are moved aside: they fit no new mesh, but may have cost hours."""
        with super().staging(recorded=recorded, is_whole=is_whole) as stage:
            yield stage
            if self.force and (foreign := self._foreign(self._present())):
                self._set_aside(foreign)
        if added := self._foreign(sorted(set(self._present()) - {*self.paths, *self.stale(self.paths)})):
            _log.warning("Note: files that are not from this run stay, such as %s.", added[0])
        for folder in {path.parent for path in self.paths}:
            sweep(folder, self.writer)
