"""The figures of docs/objects.md: `python -m benchmarks.objects [CLIP]... [--mnist FOLDER]`."""

import argparse
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch

import phasecast
from benchmarks import footage
from benchmarks.tables import header, row
from phasecast.datasets.digits import place, soften
from phasecast.datasets.mnist import load_digits
from phasecast.datasets.solar import SolarSet
from phasecast.models import load_model
from phasecast.papers.relational import Relational

PARTS = ("relational", "objects", "footage", "speed")


def texture(rng, size, channels=1, spread=0.1):
    noise = cv2.GaussianBlur(rng.standard_normal((*size, channels), np.float32), (0, 0), 1.5)
    return (noise * spread / noise.std()).reshape(*size, channels)


def on_texture(rng, frames):
    """Lay white bodies, whose values are their alphas, on a still grey texture."""
    return frames + (1 - frames) * (0.35 + texture(rng, frames.shape[1:])[..., 0]).clip(0, 0.7)


def textured_sprites(rng, frames=16, size=(96, 96), count=3):
    """Draw opaque coloured ellipses that glide and turn over a coloured texture, and may cross."""
    clip = np.repeat(0.45 + texture(rng, size, 3)[None], frames, 0)
    for _ in range(count):
        axes = tuple(rng.integers(7, 13, 2).tolist())
        mask = cv2.ellipse(np.zeros((31, 31, 1), np.float32), (15, 15), axes, 0, 0, 360, (1,), -1)
        colour = rng.uniform(0.2, 0.8, 3).astype(np.float32) + texture(rng, (31, 31), 3, 0.15)
        tile = np.dstack([colour.clip(0, 1) * mask, mask])
        velocity = rng.uniform(1, 2.5) * np.exp(1j * rng.uniform(0, 7))
        middle, turn = complex(*rng.uniform(0.3, 0.7, 2) * size[::-1]), rng.uniform(-3, 3)
        for t, frame in enumerate(clip):
            centre = middle + velocity * (t - frames / 2)
            matrix = cv2.getRotationMatrix2D((15, 15), turn * t, 1)
            matrix[:, 2] += centre.real - 15, centre.imag - 15
            layer = cv2.warpAffine(tile, matrix, size[::-1])
            frame[:] = layer[..., :3] + (1 - layer[..., 3:]) * frame
    return clip.clip(0, 1)


def overlapping_digits(rng, digits, frames=10):
    """Draw two gliding digits whose centres start 6 to 12 pixels apart."""
    apart, layers = rng.uniform(3, 6) * np.exp(1j * rng.uniform(0, 7)), []
    for side in (-1, 1):
        tile, start = (
            soften(digits[rng.integers(len(digits))]),
            32 + side * np.array([apart.real, apart.imag]),
        )
        velocity = rng.uniform(-1.5, 1.5, 2)
        layers.append([place(tile, start + velocity * t, 0, 1) for t in range(frames)])
    return np.max(layers, 0)


def relational(count: int) -> None:
    trained = load_model("relational")
    no_graph = Relational(replace(trained.settings, graph=False)).eval()
    no_graph.load_state_dict(trained.state_dict())
    header(
        "bodies", "noise", "frames in", "MSE, 5 steps", "MSE, 10 steps", "NoGraph, 10 steps", "parents right"
    )
    for bodies, noise in ((5, 0.02), (8, 0), (8, 0.02)):
        scenes, rng, scores = SolarSet(bodies), np.random.default_rng(0), []
        for index in scenes.test[:count]:
            scene = scenes[index]
            past, future = np.split(scene["frames"], [scenes.context])
            past = past + noise * rng.standard_normal(past.shape, np.float32)
            ours, alone = (np.square(phasecast.predict(past, model=m) - future) for m in (trained, no_graph))
            right = phasecast.find_objects(past, separated=True).parents == scene["parents"]
            scores.append([ours[:5].mean(), ours.mean(), alone.mean(), right.mean()])
        *errors, right = np.mean(scores, 0)
        row(bodies, f"{noise:.0%}", scenes.context, *(f"{error:.1e}" for error in errors), f"{right:.1%}")


def _scored(name: str, context: int, draw: Callable[[int], np.ndarray], count: int) -> None:
    errors = []
    for index in range(count):
        past, future = np.split(draw(index), [context])
        forecasts = phasecast.predict(past, len(future), model="objects"), past[-1]
        errors.append([np.square(forecast - future).mean() for forecast in forecasts])
    (ours, theirs), median = np.mean(errors, 0), np.median(errors, 0)[0]
    row(name, f"{context}, {len(future)}", f"{ours:.1e}", f"{median:.1e}", f"{theirs:.1e}")


def objects(count: int, mnist: Path | None) -> None:
    solar, digits, rng = SolarSet(3), load_digits(mnist, test=True), np.random.default_rng

    def merged(index):
        return solar.frames(solar.test[index]).max(-1)

    header("scenes", "frames in, out", "`objects`, mean MSE", "median", "last frame")
    _scored("three bodies on a texture", 5, lambda index: on_texture(rng(index), merged(index)), count)
    _scored("three textured sprites on a texture", 8, lambda index: textured_sprites(rng(index)), count)
    _scored("two digits that overlap from the start", 2, lambda i: overlapping_digits(rng(i), digits), count)
    _scored("the same", 6, lambda index: overlapping_digits(rng(index), digits, 14), count)


def real(clips: Iterable[Path]) -> None:
    header("clip", "`objects` less `default`, dB at lead 1", "at lead 5")
    for path in clips:
        errors = np.zeros((2, footage.HORIZON))
        for window in footage.windows(path):
            past, future = np.split(window, [footage.CONTEXT])
            for error, model in zip(errors, ("objects", "default"), strict=True):
                forecast = phasecast.predict(past, footage.HORIZON, model=model)
                error += np.square(forecast.astype(np.float32) - future).mean((1, 2, 3))
        row(path.stem, *(f"{gain:+.2f}" for gain in 10 * np.log10(errors[1] / errors[0])[[0, -1]]))


def speed(count: int) -> None:
    solar = SolarSet(3)
    scenes = [solar.frames(index)[:5] for index in solar.test[:count]]
    header("model", "median", "95th percentile")
    for model, clips in (("relational", scenes), ("objects", [scene.max(-1) for scene in scenes])):
        times = []
        for clip in [clips[0], *clips]:
            start = time.process_time()
            phasecast.predict(clip, 10, model=model)
            times.append(1000 * (time.process_time() - start))
        row(f"`{model}`", *(f"{figure:.1f} ms" for figure in np.percentile(times[1:], [50, 95])))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.objects", description=__doc__)
    parser.add_argument("clips", nargs="*", type=Path, default=[footage.BUNDLED], help="footage to score")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--count", type=int, default=200, help="sequences of each kind")
    parser.add_argument("--mnist", type=Path, help="a folder of MNIST's IDX files")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    runs = {
        "relational": lambda: relational(arguments.count),
        "objects": lambda: objects(arguments.count, arguments.mnist),
        "footage": lambda: real(arguments.clips),
        "speed": lambda: speed(arguments.count),
    }
    for part in arguments.only:
        print(f"\n## {part}\n", flush=True)
        runs[part]()


if __name__ == "__main__":
    main()
