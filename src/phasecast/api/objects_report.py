"""The files that `phasecast objects` writes."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from phasecast.api.objects import FoundObjects
from phasecast.api.objects_tables import (
    FUTURE,
    GRAPH,
    TRACK,
    future_rows,
    graph_rows,
    link_curves,
    link_rows,
    mot_lines,
    track_rows,
)
from phasecast.errors import InputError
from phasecast.io import Clip, write
from phasecast.io.atomic import atomic_path
from phasecast.io.destinations import check_file, check_not_input, inputs_of
from phasecast.viz.objects import draw_objects, plot_links
from phasecast.viz.sizes import spread
from phasecast.viz.tones import Tones

_TONED = 8  # frames that black and white are taken from


def files_of(leads: list[float]) -> list[str]:
    always = ["tracks.csv", "mot.txt", "graph.csv", "objects.json", "overlay.mp4", "links.png"]
    return always + ["future.csv", "future.png"] * bool(leads)


def check_report(folder: Path, clip: Clip, leads: list[float], *, overwrite: bool) -> None:
    """Refuse, before any work is done, a folder where the report would fail or lose something."""
    if not folder.exists():
        check_file(folder, [], overwrite=False)
        return
    if not folder.is_dir():
        raise InputError(f"{folder} cannot be a folder, since it is a file; choose another name")
    check_not_input(folder, [], inputs_of(clip))
    for name in files_of(leads):
        check_file(folder / name, inputs_of(clip), overwrite=overwrite)


def write_report(
    folder: Path,
    found: FoundObjects,
    clip: Clip,
    start: int,
    leads: list[float],
    show: Callable[[float], None],
) -> None:
    """Write every file. None is replaced until all are ready, and a failure leaves no new folder."""
    graph, tracks = [*graph_rows(found, start)], [*track_rows(found, clip.times, start)]
    curves, future = link_curves(found), found.predict(leads) if leads else found.tracks[:0]
    record = {"objects": graph, "tracks": tracks, "links": [*link_rows(curves, start)]}
    outdated = [] if leads else _earlier_future(folder)
    with ExitStack() as stack:
        if not folder.exists():
            folder.mkdir()
            stack.callback(_remove_if_empty, folder)
        drafts = {name: stack.enter_context(atomic_path(folder / name)) for name in files_of(leads)}
        _write_table(drafts["tracks.csv"], TRACK, tracks)
        _write_table(drafts["graph.csv"], GRAPH, graph)
        drafts["mot.txt"].write_text("".join(mot_lines(found, start)), "utf-8")
        if leads:
            record["future"] = [*future_rows(future, start + len(clip))]
            _write_table(drafts["future.csv"], FUTURE, record["future"])
        drafts["objects.json"].write_text(json.dumps(record), "utf-8")
        Image.fromarray(plot_links(curves, start + np.arange(len(clip)))).save(drafts["links.png"])
        for_video = _overlay(found, clip, future, drafts.get("future.png"), show)
        write(drafts["overlay.mp4"], for_video, like=clip if clip.colour else None)
    for file in outdated:
        if file.resolve() not in map(Path.resolve, clip.files):
            file.unlink(missing_ok=True)


def _earlier_future(folder: Path) -> list[Path]:
    """Return the future of the report that is being replaced, whose objects are numbered otherwise."""
    with suppress(OSError), (folder / "future.csv").open("rb") as table:
        if (folder / "tracks.csv").exists() and table.readline().strip() == ",".join(FUTURE).encode():
            return [folder / "future.csv", folder / "future.png"]
    return []


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _write_table(path: Path, names: tuple[str, ...], rows: Iterable[dict[str, Any]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, names)
        writer.writeheader()
        writer.writerows(rows)


def _overlay(
    found: FoundObjects, clip: Clip, future: np.ndarray, still: Path | None, show: Callable[[float], None]
) -> Iterator[np.ndarray]:
    """Yield the video's frames. The last one also has the `future`, and is saved as a `still`."""
    tones = Tones.of(clip[index] for index in spread(len(clip), _TONED))
    for time, frame in enumerate(clip):
        labels, tracks = found.layers.labels(time), found.tracks[: time + 1]
        last = time == len(clip) - 1
        picture = draw_objects(tones.picture(frame), labels, tracks, found.parents, future if last else None)
        if last and still:
            Image.fromarray(picture).save(still)
        yield picture
        show((time + 1) / len(clip))
