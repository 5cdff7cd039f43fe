"""A task for each of many clips: which inputs are clips, where each output goes, and which are done."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from phasecast.api import Forecaster
from phasecast.batch.scheduler import portable_model, progressed
from phasecast.batch.tasks import Task
from phasecast.errors import InputError
from phasecast.io.destinations import check_not_input, names_folder
from phasecast.io.grouping import each_named, is_one_clip

if TYPE_CHECKING:
    from phasecast.batch.receipts import Receipt
    from phasecast.evaluation.model_spec import ModelSpec

NAME = "{name}"


class Order(NamedTuple):
    """One of many clips. Its `output` lacks an extension if that is `open` to the task."""

    given: str
    source: Path
    output: str
    open: bool
    receipt: "Receipt"


def is_batch(paths: Sequence[str], output: str | None, *, on_workers: bool) -> bool:
    """Tell whether each of `paths` is a job, rather than all being one clip to do in this process."""
    sources = each_named(paths)
    if NAME in (output or "") or not is_one_clip(sources):
        return True
    if on_workers and len(sources) > 1:
        raise InputError(
            f"the {len(sources)} files make one clip, which one worker does; to take each as a clip, "
            f"put {NAME} in the output, as in -o out/{NAME}{sources[0].suffix}"
        )
    return on_workers


def plan(
    task: Task, paths: Sequence[str], output: str | None, *, overwrite: bool, local: bool
) -> tuple[Callable[[Order], str], list[Order], int]:
    """Return the job, the orders that it is left to do, and how many were done before.

    A model or a device is refused here, once. A cluster may have a device that is not `local`.
    """
    from phasecast.evaluation.model_spec import ModelSpec  # it loads torch, which a lone clip does without

    Forecaster(task.model, device=task.device if local else None)
    spec = ModelSpec.of(task.model, portable_model(task.model))
    task = replace(task, model=spec.source)
    orders = _orders(task, spec, each_named(paths), output or task.name)
    left = [order for order in orders if overwrite or not order.receipt.holds()]
    return partial(_fulfil, task, spec, overwrite), left, len(orders) - len(left)


def _orders(task: Task, spec: "ModelSpec", sources: list[Path], output: str) -> list[Order]:
    from phasecast.batch.receipts import Receipt  # slow to import, and a lone clip needs none

    if output == "-" or not (NAME in output or names_folder(output)):
        example = f"out/{NAME}{Path(output).suffix or '.mp4'}"
        raise InputError(f"-o {output} cannot hold many clips; give a folder, or a pattern such as {example}")
    is_open = NAME not in output
    pattern = str(Path(output, NAME)) if is_open else output + os.sep * names_folder(output)
    orders = []
    for source, name in zip(sources, _names(sources), strict=True):
        target = os.path.join(Path.cwd(), pattern.replace(NAME, name))  # noqa: PTH118 - keeps a final slash
        receipt = Receipt.of(Path(target), (task, spec.digest, is_open), source)
        orders.append(Order(str(source), source.absolute(), target, is_open, receipt))
    targets: dict[Path, Order] = {}
    for order in orders:
        if (first := targets.setdefault(Path(order.output).resolve(), order)) is not order:
            raise InputError(f"{first.given} and {order.given} would share one output; choose another -o")
    # One clip's output must not be another's input either, whichever extension it gets.
    for source in sources if is_open else ():
        if _bare(Path(os.path.realpath(source))) in targets:
            raise InputError(
                f"an output in {output} would take the name of the input {source}; choose another folder"
            )
    check_not_input(Path(output), [*targets], sources)
    return orders


def _names(sources: list[Path]) -> list[str]:
    """Name each by its path within the folder that holds them all, with its extension only if needed."""
    paths = [Path(os.path.abspath(source)) for source in sources]  # noqa: PTH100 - a link keeps its own name
    root = os.path.commonpath([path.parent for path in paths])
    # With and without the extension, since a.mp4.npy is a.mp4 without; and as a disk that ignores case would.
    claims = Counter(name for path in paths for name in {str(x).casefold() for x in (path, _bare(path))})
    names = (_bare(path) if claims[str(_bare(path)).casefold()] == 1 else path for path in paths)
    return [str(name.relative_to(root)) for name in names]


def _bare(path: Path) -> Path:
    return path if path.is_dir() else path.with_name(path.stem.removesuffix(".ome") or path.stem)


def _fulfil(task: Task, spec: "ModelSpec", overwrite: bool, order: Order) -> str:
    if not overwrite and order.receipt.holds():  # by a worker that died before it could say so
        return f"Finished {order.output}"
    spec.loaded()  # or the receipt would name weights that did not make the output
    clip = task.read([str(order.source)])
    Path(order.output).parent.mkdir(parents=True, exist_ok=True)
    output = task.checked(clip, order.output + (task.suffix(clip) if order.open else ""), overwrite)
    said = task.make(clip, output, progressed)
    order.receipt.sign(Path(output))
    return said or ""
