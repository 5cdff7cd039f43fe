"""The rounds of jobs behind `evaluate`: survey the clips, score their pieces, and draw the report."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from phasecast.cli import many
from phasecast.cli.resuming import Unfinished
from phasecast.errors import InputError
from phasecast.evaluation.cache import Arrays
from phasecast.evaluation.study import Piece, Result, Study, Subject
from phasecast.io.grouping import each_named, is_one_clip


def subjects_of(names: Sequence[str], study: Study) -> list[Subject]:
    """Each name is a clip, and so is each whole clip that a pattern matches. Single frames are joined."""
    found: dict[str, Subject] = {}
    for name in names:
        matches = each_named([name])
        for path in [Path(name)] if len(matches) > 1 and is_one_clip(matches) else matches:
            found.setdefault(os.path.realpath(path), Subject(legible(path), (path.absolute(),)))
    subjects = list(found.values())
    paths = [subject.paths[0] for subject in subjects]
    if (
        len(paths) > 1
        and is_one_clip(paths)
        and all(_is_still(study, x) for x in (subjects[0], subjects[-1]))
    ):
        return [Subject(f"{subjects[0].name} to {subjects[-1].name}", tuple(paths))]
    return subjects


def scored(
    run: many.Runner, study: Study, subjects: Sequence[Subject], unfinished: Unfinished | None
) -> list[Result]:
    """Return the results of the clips that did not fail, in the order given."""
    surveyed = dict(run.each(study.survey, subjects, label="Opening", name=lambda subject: subject.name))
    surveys = [surveyed[subject] for subject in subjects if subject in surveyed]
    pieces = [piece for survey in surveys for piece in study.pieces(survey)]
    parts: defaultdict[Subject, dict[Piece, Arrays]] = defaultdict(dict)
    for piece in pieces:
        if unfinished and (arrays := unfinished.recall(study.key(piece))) is not None:
            parts[piece.survey.subject][piece] = arrays
    left = [piece for piece in pieces if piece not in parts[piece.survey.subject]]
    job, skipped = partial(study.score, progressed=many.progressed), len(pieces) - len(left)
    for piece, (arrays, cached) in run.each(job, left, label="Scoring", name=lambda x: x.survey.subject.name):
        parts[piece.survey.subject][piece] = arrays
        skipped += cached
        if unfinished:
            unfinished.keep(study.key(piece), arrays)
    if skipped:
        many.note(f"skipped {skipped} of {len(pieces)} pieces, done before")
    return [study.result(x, parts[x.subject]) for x in surveys if x.subject.name not in run.failed]


def write_report(path: Path, run: many.Runner, study: Study, results: Sequence[Result]) -> None:
    from phasecast.evaluation.report import Page, drawn

    page = Page(study, results, {name: legible(error) for name, error in run.failed.items()})
    job = partial(drawn, study, progressed=many.progressed)
    page.write(
        path, dict(run.each(job, page.excerpts, label="Drawing", name=lambda x: x.survey.subject.name))
    )


def legible(name: str | Path) -> str:
    """Spell out the bytes of a file's name that are not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _is_still(study: Study, subject: Subject) -> bool:
    try:
        return len(study.read(subject)) == 1
    except InputError:  # its survey will say what is wrong
        return False
