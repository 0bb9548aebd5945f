"""A segmented scan against the norms for its age."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from softvox.anatomy.engine.weights import weights_stamp
from softvox.api.brain_result import BrainResult
from softvox.errors import InputError, Option
from softvox.io.bids.people import age_fault, read_sex
from softvox.io.bids.protocol import scanner_beside
from softvox.io.bids.times import read_age
from softvox.io.reference import bundled_reference, read_references
from softvox.norms.reference import AREA, THICKNESS, VOLUME, Acquisition, Reference, nominal_voxel
from softvox.norms.scores import Case, Person, objection_to, score, whole_volumes
from softvox.segment.brain.coverage import WHOLE_REGION


class NormsRequest(NamedTuple):
    person: Person
    references: list[Reference]  # the user's; none for the bundled one
    paths: tuple[Path, ...]


def read_request(
    age: float | str | None, sex: str | None, reference: str | os.PathLike[str] | None
) -> NormsRequest:
    """Checked before the work."""
    if age is None:
        raise InputError(("expected ", Option("age"), " too, since the norms depend on it"), parameter="age")
    if (fault := age_fault(span := read_age(str(age).strip(), 1))) or not span:
        problem = ("expected years for ", Option("age"), f', but "{age}" {fault}')
        raise InputError(problem, 'give such as 72, or "864 months"', parameter="age")
    try:
        person = Person(span.middle, read_sex("" if sex is None else str(sex)))
    except KeyError:
        raise InputError(
            ("expected f or m for ", Option("sex"), f', but got "{sex}"'), parameter="sex"
        ) from None
    if reference is None:
        return NormsRequest(person, [], ())
    return NormsRequest(person, read_references(reference), (Path(reference).expanduser(),))


def _matching(references: Sequence[Reference], scan: Acquisition) -> tuple[Reference, str]:
    """And an objection, unless just one fits. A scanner that either does not name may be any."""
    alike = [
        each
        for each in references
        if each.acquisition._replace(scanner=scan.scanner, networks=scan.networks) == scan
        and (each.acquisition.scanner == scan.scanner or not (scan.scanner and each.acquisition.scanner))
    ]
    if len(alike) == 1:
        return alike[0], ""
    if exact := [each for each in alike if scan.scanner and each.acquisition.scanner == scan.scanner]:
        return exact[0], ""
    listed = "; ".join(str(each.acquisition) for each in alike or references)
    if alike:
        return alike[0], f"several protocols fit ({listed}), so put the scan's JSON sidecar beside it"
    return references[0], f"the scan ({scan}) is of no protocol in the reference ({listed})"


def with_norms(result: BrainResult, request: NormsRequest, scan_paths: Sequence[Path]) -> BrainResult:
    brain, icv = result.segmentation.brain, result.volumes.get("ICV")
    voxel = nominal_voxel(brain.scan.spacing.tolist())
    scan = Acquisition(result.contrast, voxel, brain.has_skull, weights_stamp(), *scanner_beside(scan_paths))
    values = whole_volumes(result.region_volumes, result.coverage)
    for name, row in result.cortex.desikan_killiany.rows.items() if result.cortex else ():
        for measure in (THICKNESS, AREA, VOLUME):
            values[name, measure] = getattr(row, measure) if row.coverage >= WHOLE_REGION else float("nan")
    reference, mismatch = (
        _matching(request.references, scan) if request.references else (bundled_reference(), "")
    )
    objection = objection_to(request.person.age, icv, result.verdict, result.tissues.has_left_out) or mismatch
    scores = score([Case(request.person, icv or float("nan"), scan, values, objection)], reference)
    return replace(result, scores=scores, inputs=result.inputs + request.paths)
