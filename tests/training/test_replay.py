"""CUDA graphs give the loss and the gradients that running the kernels one by one does."""

import numpy as np
import pytest
import torch

from phasecast.models import load_model
from phasecast.training.batches import Batches
from phasecast.training.loss import FrameLoss, losses
from phasecast.training.replay import Replayed

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


def test_replayed_updates_match_eager_ones():
    model = load_model("default").cuda().requires_grad_(True)
    batches = Batches([], lambda size: 64, clips=3, scenes=1, augment=True, seed=0)

    def updates(frame_loss):
        for batch in batches.prefetched(range(1, 4, 2), torch.device("cuda")):
            for loss, _ in losses(frame_loss, model, batch, np.random.default_rng(0)):
                model.zero_grad()
                loss.backward()
                yield loss.item(), torch.cat([weights.grad.flatten() for weights in model.parameters()])

    eager, replayed = list(updates(FrameLoss(model))), list(updates(Replayed(FrameLoss(model))))
    assert [loss for loss, _ in replayed] == pytest.approx([loss for loss, _ in eager], abs=0.02)
    agreement = [
        torch.cosine_similarity(a, b, 0).item() for (_, a), (_, b) in zip(eager, replayed, strict=True)
    ]
    assert np.median(agreement) > 0.99
