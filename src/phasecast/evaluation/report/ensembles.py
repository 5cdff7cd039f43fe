"""An ensemble's scores, reliability diagram and rank histogram, as a section that needs no script."""

from html import escape

import numpy as np

from phasecast.evaluation.probabilities import Probabilities
from phasecast.evaluation.study import Result

_COLOURS = ("#2f81f7", "#e8710a", "#2da44e", "#bf3989")


def ensemble_section(result: Result) -> str:
    evaluation = next(iter(result.evaluations.values()))
    if not (scores := evaluation.probabilities):
        return ""
    ours, last = scores.by_name().values()
    head = "".join(f"<th>{name.replace('_', ' at ').upper()}</th>" for name in ours)
    cells = [
        "".join(f"<td>{ours[x][k]:.4f} ({last[x][k]:.4f})</td>" for x in ours)
        for k in range(len(evaluation.leads))
    ]
    rows = "".join(
        f"<tr><td>{lead:.3g}</td>{row}</tr>" for lead, row in zip(evaluation.leads, cells, strict=True)
    )
    return (
        f"<section><h2>{scores.members} members on {escape(result.survey.subject.name)}</h2>"
        f"{_reliability(scores)}{_ranks(scores)}"
        "<p>Lower is better; the last frame's scores are in brackets.</p>"
        f'<div class="scroll"><table><tr><th>Lead</th>{head}</tr>{rows}</table></div></section>'
    )


def _reliability(scores: Probabilities) -> str:
    marks = '<path d="M0 100L100 0" class="guide"/>'
    for index, (threshold, curve) in enumerate(zip(scores.thresholds, scores.reliability, strict=True)):
        points = " ".join(f"{100 * x:.1f},{100 - 100 * y:.1f}" for x, y in zip(*curve[:2], strict=True))
        colour = _COLOURS[index % len(_COLOURS)]
        marks += f'<polyline points="{points}" fill="none" stroke="{colour}"/>'
        marks += f'<text x="3" y="{7 + 6 * index}" style="fill:{colour}">at least {threshold:g}</text>'
    return _chart("Reliability diagram", "forecast probability, 0 to 1", "observed frequency, 0 to 1", marks)


def _ranks(scores: Probabilities) -> str:
    shares, width = np.nan_to_num(scores.ranks), 100 / len(scores.ranks)
    top = max(shares.max(), 2 / len(shares))
    bars = "".join(
        f"M{rank * width:.2f} 100v{-100 * x / top:.1f}h{0.9 * width:.2f}V100z"
        for rank, x in enumerate(shares)
    )
    marks = f'<path d="{bars}" fill="{_COLOURS[0]}"/><path d="M0 {100 - width / top:.1f}h100" class="guide"/>'
    return _chart(
        "Rank histogram", f"members under the truth, 0 to {scores.members}", f"share, 0 to {top:.2f}", marks
    )


def _chart(title: str, across: str, up: str, marks: str) -> str:
    return (
        f'<svg role="img" aria-label="{title}" viewBox="-10 -10 115 122" class="diagram">'
        f'<text y="-3">{title}</text><path d="M0 0V100H100" class="guide"/>{marks}'
        f'<text y="107">{across}</text><text transform="translate(-3 100) rotate(-90)">{up}</text></svg>'
    )
