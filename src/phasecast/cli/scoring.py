"""The rounds of jobs behind `evaluate`: survey the clips, score their pieces, and draw the report."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from phasecast.cli import many
from phasecast.cli.naming import legible, shortest_names, without_folders
from phasecast.cli.resuming import Unfinished
from phasecast.errors import InputError
from phasecast.evaluation.cache import Arrays
from phasecast.evaluation.entrant import Entrant
from phasecast.evaluation.study import Piece, Result, Study, Subject
from phasecast.io.grouping import each_named, is_one_clip


def entrants_of(models: Sequence[str]) -> tuple[Entrant, ...]:
    """Each model once, however it is spelt."""
    sources = [*{os.path.normpath(source): source for source in map(many.portable_model, models)}.values()]
    return tuple(map(Entrant.of, shortest_names([*map(Path, sources)]), sources))


def subjects_of(names: Sequence[str], study: Study) -> list[Subject]:
    """Each name is a clip, and so is each whole clip that a pattern matches. Single frames are joined."""
    found: dict[str, Path] = {}
    for name in names:
        matches = each_named([name])
        for path in [Path(name)] if len(matches) > 1 and is_one_clip(matches) else matches:
            found.setdefault(os.path.realpath(path), path.absolute())
    paths = list(found.values())
    subjects = [Subject(name, (path,)) for name, path in zip(shortest_names(paths), paths, strict=True)]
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


def write_report(
    path: Path, run: many.Runner, study: Study, subjects: Sequence[Subject], results: Sequence[Result]
) -> None:
    from phasecast.evaluation.report import Page, drawn

    shared = [*(Path(entrant.source) for entrant in study.entrants), *filter(None, [study.cache])]
    paths = {subject.name: [*subject.paths, *shared] for subject in subjects}
    failures = {name: legible(without_folders(error, paths[name])) for name, error in run.failed.items()}
    page = Page(study, results, failures)
    job = partial(drawn, study, progressed=many.progressed)
    page.write(
        path, dict(run.each(job, page.excerpts, label="Drawing", name=lambda x: x.survey.subject.name))
    )


def _is_still(study: Study, subject: Subject) -> bool:
    try:
        return len(study.read(subject)) == 1
    except InputError:  # its survey will say what is wrong
        return False
