"""`phasecast export`: write a pyramid as one ONNX graph."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from phasecast.cli import options
from phasecast.errors import InputError

MOST_LEADS = 16  # each adds its own rendering to the graph
MOST_PIXELS = 3840 * 2160  # a graph must fit in 2 GB


def export(
    size: Annotated[str, typer.Option(metavar="WxH", help="The frames' size, such as 640x360.")],
    output: Annotated[Path, typer.Option("--output", "-o")] = Path("model.onnx"),
    horizon: Annotated[
        str, typer.Option(metavar="STEPS", help="A count of steps, or leads such as 0.5,1,2.")
    ] = "1",
    channels: Annotated[int, typer.Option(min=1, max=4, metavar="N", help="3 for colour, 1 for grey.")] = 3,
    model: options.ModelOption = "default",
    sharp: options.SharpOption = 0,
    overwrite: options.OverwriteOption = False,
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
