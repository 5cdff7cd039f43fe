"""The rounds of jobs behind `evaluate`: survey the clips, score their pieces, and draw the report."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from phasecast.batch.naming import legible, shortest_names, without_folders
from phasecast.batch.scheduler import Scheduler, portable_model, progressed
from phasecast.batch.store import Arrays, Store
from phasecast.errors import InputError
from phasecast.evaluation.model_spec import ModelSpec
from phasecast.evaluation.study import Piece, Result, Study, Subject
from phasecast.io.destinations import check_file
from phasecast.io.grouping import each_named, is_one_clip


def model_specs(models: Sequence[str]) -> tuple[ModelSpec, ...]:
    """Each model once, however it is spelt."""
    sources = [*{os.path.normpath(source): source for source in map(portable_model, models)}.values()]
    return tuple(map(ModelSpec.of, shortest_names([*map(Path, sources)]), sources))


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


def check_outputs(
    study: Study,
    subjects: Sequence[Subject],
    report: Path | None,
    tables: Sequence[Path | None],
    overwrite: bool,
) -> None:
    for output in filter(None, (report, *tables)):
        check_file(
            output,
            [path for subject in (*subjects, *(x.subject for x in study.normal)) for path in subject.paths],
            overwrite=overwrite,
        )
    if report:
        from phasecast.evaluation.report import check_size

        check_size(len(subjects), len(study.models), study.rules.horizon)


def opened_cache(folder: Path) -> Store:
    if folder.is_file():
        raise InputError(f"--cache {folder.absolute()} is a file; name a folder")
    folder.mkdir(parents=True, exist_ok=True)
    return Store(folder.absolute())


def scored(
    run: Scheduler, study: Study, subjects: Sequence[Subject], store: Store | None, *, is_cache: bool
) -> list[Result]:
    """Return the results of the clips that did not fail, in the order given.

    Pieces in the `store` are not scored again. Workers use it only if it `is_cache`, for a clip's range.
    """
    survey = partial(study.survey, cache=store.cached) if store and is_cache else study.survey
    surveyed = dict(run.each(survey, subjects, label="Opening", name=lambda subject: subject.name))
    surveys = [surveyed[subject] for subject in subjects if subject in surveyed]
    pieces = [piece for survey in surveys for piece in study.pieces(survey)]
    parts: dict[Piece, Arrays] = {}
    if store:
        parts = {piece: arrays for piece in pieces if (arrays := store.get(study.key(piece))) is not None}
    left, job = [piece for piece in pieces if piece not in parts], partial(study.score, progressed=progressed)
    for piece, arrays in run.each(job, left, label="Scoring", name=lambda x: x.survey.subject.name):
        parts[piece] = arrays
        if store:
            store.put(study.key(piece), arrays)
    if len(left) < len(pieces):
        run.note(f"skipped {len(pieces) - len(left)} of {len(pieces)} pieces, done before")
    return [study.result(survey, parts) for survey in surveys if survey.subject.name not in run.failed]


def write_report(
    path: Path,
    run: Scheduler,
    study: Study,
    subjects: Sequence[Subject],
    results: Sequence[Result],
    store: Store | None,
) -> None:
    from phasecast.evaluation.report import Page, drawn

    shared = [*(Path(spec.source) for spec in study.models), *([store.folder] if store else [])]
    paths = {subject.name: [*subject.paths, *shared] for subject in subjects}
    failures = {name: legible(without_folders(error, paths[name])) for name, error in run.failed.items()}
    page = Page(study, results, failures)
    job = partial(drawn, study, progressed=progressed)
    page.write(
        path, dict(run.each(job, page.excerpts, label="Drawing", name=lambda x: x.survey.subject.name))
    )


def _is_still(study: Study, subject: Subject) -> bool:
    try:
        return len(study.read(subject)) == 1
    except InputError:  # its survey will say what is wrong
        return False
