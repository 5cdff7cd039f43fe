"""`phasecast export`: write a pyramid as one ONNX graph."""

from importlib.util import find_spec
from pathlib import Path

import click

from phasecast.cli import options
from phasecast.errors import InputError

MOST_LEADS = 16  # each adds its own rendering to the graph
MOST_PIXELS = 3840 * 2160  # a graph must fit in 2 GB


@click.command()
@click.option("--size", required=True, metavar="WxH", help="The frames' size, such as 640x360.")
@click.option("--output", "-o", type=options.PATH, default="model.onnx")
@click.option("--horizon", default="1", metavar="STEPS", help="A count of steps, or leads such as 0.5,1,2.")
@options.integer("--channels", 1, 4, default=3, help="3 for colour, 1 for grey.")
@options.model
@options.sharp
@options.overwrite
def export(
    size: str, output: Path, horizon: str, channels: int, model: str, sharp: float, overwrite: bool
) -> None:
    """Write default, fast or a checkpoint of theirs as one ONNX graph, for frames of bytes."""
    from phasecast.api.loading import place_model
    from phasecast.api.timing import leads_of
    from phasecast.io.destinations import check_file

    (width, height), leads = (
        options.parse_size(size, "--size"),
        leads_of(options.parse_horizon(horizon), None),
    )
    if width * height > MOST_PIXELS or len(leads) > MOST_LEADS:
        raise InputError(
            f"{len(leads)} leads of {size} are too many or too large for a graph; "
            f"the limits are {MOST_LEADS} leads and {MOST_PIXELS:,} pixels"
        )
    if output.suffix.lower() != ".onnx":
        raise InputError(f"{output} cannot hold a graph; name a .onnx file")
    check_file(output, [], overwrite=overwrite)
    if not (find_spec("onnx") and find_spec("onnxscript")):
        raise InputError("export needs an extra; in phasecast's clone, run: pip install '.[export]'")

    from phasecast.models import export as graphs
    from phasecast.models.pyramid import PhasePyramid

    if not isinstance(predictor := place_model(model, None), PhasePyramid):
        raise InputError(f"{model} cannot be exported; use default, fast, or a checkpoint trained from them")
    graphs.export(predictor, output, (height, width, channels), leads, sharp=sharp)
    print(f"Wrote a graph for {size} frames to {output}")
