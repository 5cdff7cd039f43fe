"""Run by `torchrun`: train through the command, and leave behind what this process saw and learned."""

import os

import torch

from phasecast.cli import main
from phasecast.training import loop, streaming


def recorded(run, curriculum, done, step=loop._step):
    step(run, curriculum, done)
    torch.save(
        {"weights": run.model.state_dict(), "frames": curriculum.batches[0].frames},
        f"rank-{os.environ['RANK']}.pt",
    )


if __name__ == "__main__":
    loop._step, streaming._VALIDATION_CLIPS, streaming._FEWEST_VALIDATION_BATCHES = recorded, 8, 2
    main(["train", "clip.npy", "--model", "tiny.safetensors", "--steps", "1", "-o", "out.safetensors"])
