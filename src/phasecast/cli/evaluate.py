"""`phasecast evaluate`: score models along clips."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phasecast.cli import many, options, score_tables
from phasecast.cli.progress import note

if TYPE_CHECKING:
    from phasecast.evaluation.study import Result, Study


@click.command()
@many.clips()
@options.integer("--horizon", 1, default=10, help="Score up to N frames ahead.")
@options.integer("--stride", 1, default=1, help="Score a forecast every N frames.")
@options.integer("--warmup", 2, default=2, help="Observe N frames before scoring.")
@click.option(
    "--range",
    "value_range",
    type=(float, float),
    metavar="LOW HIGH",
    help="The values that count as 0 and 1.",
)
@click.option("--threshold", type=float, metavar="VALUE", help="Add CSI and FSS for values of at least this.")
@options.integer("--window", 1, help="FSS compares N x N pixels; N is odd. [default: 9]")
@options.integer("--members", 1, help="Add an ensemble's CRPS, Brier scores, reliability and ranks.")
@options.exceed
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
@click.option(
    "--report", type=options.PATH, metavar="FILE.html", help="Write a page with a player and curves."
)
@click.option("--surprise", type=options.PATH, metavar="FILE.csv", help="Write each frame's surprise score.")
@click.option(
    "--events", type=options.PATH, metavar="FILE.csv", help="Write each event's start, end, place and score."
)
@click.option(
    "--normal",
    type=options.NAME,
    multiple=True,
    metavar="CLIP",
    help="Judge surprise against this ordinary footage; may be repeated.",
)
@click.option(
    "--cache",
    type=options.PATH,
    metavar="FOLDER",
    help="Keep finished work here, so that any later run skips it.",
)
@options.reading
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="NAME",
    help="A model's name or a checkpoint's path; repeat it to compare models. [default: default]",
    shell_complete=options.complete_model,
)
@options.sharp
@options.device
@options.threads
@many.workers
@options.overwrite
def evaluate(
    paths: tuple[str, ...],
    horizon: int,
    stride: int,
    warmup: int,
    value_range: tuple[float, float] | None,
    threshold: float | None,
    window: int | None,
    members: int | None,
    exceed: tuple[float, ...],
    as_json: bool,
    report: Path | None,
    surprise: Path | None,
    events: Path | None,
    normal: tuple[str, ...],
    cache: Path | None,
    models: tuple[str, ...],
    sharp: float,
    device: str | None,
    threads: int | None,
    workers: int | None,
    scheduler: str | None,
    overwrite: bool,
    **reading: Any,
) -> None:
    """Score forecasts along clips, beside the last frame's."""
    _check_suffix("--report", report, ".html", ".htm")
    _check_suffix("--surprise", surprise, ".csv")
    _check_suffix("--events", events, ".csv")
    if events and surprise and events.resolve() == surprise.resolve():
        raise click.BadParameter(f"{events} is also the file for --surprise.", param_hint="'--events'")
    if threshold is None:
        options.refuse("FSS, which needs --threshold", window=window)
    if members is None:
        options.refuse("an ensemble, which needs --members", exceed=exceed)
    elif models not in (("default",), ("fast",), ("field",)):
        options.refuse("one forecast; members are drawn by the model field alone", model=models)
    with many.runner(workers, scheduler, threads) as run:  # first, so that workers start while torch loads
        from phasecast.batch import scoring
        from phasecast.batch.store import Store
        from phasecast.evaluation.rules import Rules
        from phasecast.evaluation.spreadsheet import write_events, write_surprise
        from phasecast.evaluation.study import Study
        from phasecast.io.choice import Choice

        study = Study(
            scoring.model_specs(["field"] if members else models or ["default"]),
            Rules.checked(horizon, stride, warmup, value_range, threshold, window, members, exceed),
            watches=bool(report or surprise or events or normal),
            sharp=sharp,
            device=device,
            choice=Choice(**reading),
        )
        subjects = scoring.subjects_of(paths, study)
        study = study.with_normal(scoring.subjects_of(normal, study)) if normal else study
        if scheduler is None:  # a cluster may have a device that this machine lacks
            study.forecaster(study.models[0])
        scoring.check_outputs(study, subjects, report, (surprise, events), overwrite)
        output = report or surprise or events
        unfinished = Store.beside(output) if output and not cache else None
        store = scoring.opened_cache(cache) if cache else unfinished
        if not (results := scoring.scored(run, study, subjects, store, is_cache=bool(cache))):
            return
        _print(results, study, several=len(subjects) > 1, as_json=as_json)
        if (normal or events) and not as_json:
            score_tables.print_events(results)
        if report:  # first, since it is slow: a run that is stopped in it then leaves no output in the way
            scoring.write_report(report, run, study, subjects, results, store)
            print(f"Wrote the report to {report}", file=sys.stderr if as_json else sys.stdout)
        for path, write, what in (
            (surprise, write_surprise, "surprise scores"),
            (events, write_events, "events"),
        ):
            if path:
                write(path, results)
                print(f"Wrote the {what} to {path}", file=sys.stderr if as_json else sys.stdout)
        if unfinished and run.failed:
            note(f"kept the scores in {unfinished.folder}; rerun with --overwrite to add what failed")
        elif unfinished:
            unfinished.remove()


def _check_suffix(option: str, path: Path | None, *suffixes: str) -> None:
    """A forgotten name would otherwise make the first clip the output."""
    if path is not None and path.suffix.lower() not in suffixes:
        raise click.BadParameter(f"{path} does not end in {suffixes[0]}.", param_hint=f"'{option}'")


def _print(results: Sequence["Result"], study: "Study", *, several: bool, as_json: bool) -> None:
    if as_json:
        score_tables.print_json(results, named=several or len(study.models) > 1)
    elif several:
        score_tables.print_by_clip(results, study.rules.horizon)
    else:
        score_tables.print_by_lead(results[0])
    for result in () if as_json else results:
        score_tables.print_probabilities(result)
    sys.stdout.flush()
