"""The one rule for writing: without `force`, a run replaces only its own earlier result.

That is a file which softvox wrote from the same input content, and which nobody has edited since.
A hidden record beside each set of outputs tells. It holds only hashes, so no name, path or patient field.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from softvox.errors import InputError, Option
from softvox.io.atomic import WRITER, Content, Drafts, check_not_held, check_outputs, make, publish, sweep
from softvox.threads import thread_map

_HASH_LENGTH = 24
_ABANDONED_SECONDS = 3600  # no run keeps a draft for this long
_IMAGE_EXTENSION = re.compile(r"\.(nii|hdr)(\.gz)?$")


def fingerprint(*parts: NDArray | bytes | str) -> str:
    """Names an input by its content, wherever and however that is stored."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype.str}{part.shape}".encode())
            digest.update(part.ravel(order="F").view(np.uint8).data)
        else:
            digest.update(b"%d:%b" % (len(part), os.fsencode(part)))
    return digest.hexdigest()[:_HASH_LENGTH]


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_fingerprint(path: Path) -> str:
    return digest(path)[:_HASH_LENGTH]


def refusal(problem: str) -> InputError:
    advice = ("choose another output, or replace it with ", Option("force", True))
    return InputError(problem, advice, parameter="force")


@contextmanager
def _turn_in(folder: Path) -> Iterator[None]:
    """Runs that end together take turns, or each would find the names free. Not every system can lock."""
    with ExitStack() as stack:
        with suppress(ImportError, OSError):
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


@dataclass(frozen=True)
class Outputs:
    """The files of one run. Call `check` before the work, and `write` after it."""

    paths: Sequence[Path]  # the record lies beside the first, and is found by its name
    source: str  # the `fingerprint` of the input
    inputs: Sequence[Path] = ()  # never replaced, even by force; no output is more widely readable
    force: bool = False
    any_source: bool = False  # for a caller that knows by other means whose results lie there
    writer: str = WRITER  # names the drafts

    @property
    def record(self) -> Path:
        """The first file's extension is left out, since FSLOUTPUTTYPE changes it for the same results."""
        lead = self.paths[0]
        return lead.with_name(f".softvox-{fingerprint(_IMAGE_EXTENSION.sub('', lead.name))}")

    def _read_record(self) -> tuple[str | None, dict[str, list[str]]]:
        """The source, and the contents that softvox has given each file."""
        try:
            content = json.loads(self.record.read_bytes())
            return content["source"], {name: list(known) for name, known in content["files"].items()}
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None, {}

    @property
    def has_record(self) -> bool:
        return self._read_record()[0] is not None

    def objection(self, path: Path) -> str | None:
        """Why the file at `path` is not this run's own earlier result, or None if it is, or is not there."""
        if not os.path.lexists(path):
            return None
        source, files = self._read_record()
        known = files.get(fingerprint(path.name))
        if known is None:
            return "already exists, and is not known as an earlier result of this input"
        if source != self.source and not self.any_source:
            return "already holds the result of another input"
        try:
            return None if file_fingerprint(path) in known else "has been edited since softvox wrote it"
        except OSError:
            return "already exists, and cannot be read"

    def check(self) -> None:
        check_outputs(self.paths, self.inputs)
        if not self.force:
            for path, objection in zip(self.paths, thread_map(self.objection, self.paths), strict=True):
                if objection:
                    raise refusal(f"{path} {objection}")
        check_not_held(self.paths)

    def stale(self, current: Collection[Path]) -> list[Path]:
        """The files that an earlier run wrote under this record, other than the `current` ones."""
        names = self._read_record()[1].keys() - {fingerprint(path.name) for path in current}
        if not names:
            return []
        return sorted(path for path in self.record.parent.iterdir() if fingerprint(path.name) in names)

    def _removable(self, stale: Sequence[Path]) -> list[Path]:
        """Those that are unedited, and no input. Another input's results go only by force."""
        own, inputs = replace(self, any_source=True), [path for path in self.inputs if path.exists()]
        found = [path for path in stale if not own.objection(path) and not any(map(path.samefile, inputs))]
        if found and not self.force and (objection := self.objection(found[0])):
            raise refusal(f"{found[0]} {objection}")
        check_not_held(found)
        return found

    def withdraw(self) -> list[Path]:
        """Remove the earlier run's files. Returns those that stay, since they were edited."""
        stale = self.stale(())
        removable = self._removable(stale)
        for path in removable:
            path.unlink()
        if stale == removable:
            self.record.unlink(missing_ok=True)
        return [path for path in stale if path not in removable]

    def _updated_record(self, drafts: Mapping[Path, Path], kept: Sequence[Path] | None = None) -> bytes:
        """Of the other files that it knew, only the `kept` ones stay known, if those are given."""
        source, earlier = self._read_record()
        files = dict(earlier) if source == self.source or self.any_source else {}
        if kept is not None:
            files = {name: files[name] for path in drafts if (name := fingerprint(path.name)) in files}
            files |= {name: earlier[name] for name in (fingerprint(path.name) for path in kept)}
        for final, new in zip(drafts, thread_map(file_fingerprint, drafts.values()), strict=True):
            # The content being replaced stays known, in case the run is killed before its file's turn.
            name = fingerprint(final.name)
            files[name] = list(dict.fromkeys([new, *files.get(name, [])]))[:2]
        return json.dumps({"source": self.source, "files": files}, sort_keys=True).encode()

    def adopt(self, paths: Sequence[Path]) -> None:
        """Record files as they are, for a caller that knows them to be its own."""
        publish({self.record: self._updated_record({path: path for path in paths})}, self.writer)

    @contextmanager
    def staging(self, *, recorded: bool = True, is_whole: bool = False) -> Iterator[Callable[[Path], Path]]:
        """Yield a function that gives the draft to write in place of one of `paths`.

        A file whose own content says what it was made from need not be `recorded`. If the drafts are the
        whole run, whatever else an earlier run left under these names goes, unless it was edited.
        """
        tag = fingerprint(self.record.name)[:8]
        with Drafts(self.inputs, self.writer, tag) as drafts, Drafts(self.inputs, self.writer, tag) as record:
            yield drafts.stage
            self.record.parent.mkdir(parents=True, exist_ok=True)
            with _turn_in(self.record.parent):
                self.check()
                if not all(map(Path.exists, drafts.staged.values())):
                    raise InputError(f"another run has just written {self.paths[0]}", "run one at a time")
                stale = self.stale(drafts.staged) if is_whole else []
                removable = self._removable(stale)
                if recorded:
                    kept = [path for path in stale if path not in removable] if is_whole else None
                    record.stage(self.record).write_bytes(self._updated_record(drafts.staged, kept))
                    for path in removable:  # first, so that a kill leaves none that the record has forgotten
                        path.unlink()
                    record.commit()
                drafts.commit()
                if not recorded:
                    self.record.unlink(missing_ok=True)
                if is_whole:
                    sweep(self.record.parent, self.writer, _ABANDONED_SECONDS, tag)

    def write(
        self, contents: Mapping[Path, Content], *, recorded: bool = True, is_whole: bool = False
    ) -> None:
        """Write all of these files or none."""
        check_outputs(contents, self.inputs)
        made = make(contents)
        with self.staging(recorded=recorded, is_whole=is_whole) as stage:
            for final, content in made.items():
                stage(final).write_bytes(content)
