"""Shapes to plant in a real model's embedding, and a copy of the model to plant them in."""

from dataclasses import dataclass

import numpy as np
import torch

from tokengeo._tokens import Vocabulary
from tokengeo.probing.local import LocalModel
from tokengeo.probing.measure import measure
from tokengeo.probing.plan import Plan
from tokengeo.probing.subject import Subject
from tokengeo.sources.models.hub import locate

SIZE = 0.7  # a shape's radius, as a share of the median token's distance from the mean
M, ELL = 30, 3
AT_ONCE = ("Option 3", "log")


def shapes(n: int) -> dict[str, np.ndarray]:
    """Five shapes of `n` evenly spread points each, in three coordinates, that just fit the unit ball."""
    angles = np.linspace(0, 2 * np.pi, n, endpoint=False) + np.pi / n
    first, second = _sphere(n // 2), _sphere(n - n // 2)
    return {
        "circle": circle(angles),
        "figure of eight": np.column_stack([np.cos(angles), np.sin(2 * angles) / 2, np.zeros(n)]),
        "sphere": _sphere(n),
        "two clusters": np.vstack([_disk(n // 2) - [3, 0, 0], _disk(n - n // 2) + [3, 0, 0]]) / 4,
        "pinch": np.vstack([first - [1, 0, 0], second + [1, 0, 0]]) / 2,
    }


def circle(angles: np.ndarray) -> np.ndarray:
    return np.column_stack([np.cos(angles), np.sin(angles), np.zeros(len(angles))])


def _turns(n: int) -> np.ndarray:
    """Unit vectors a golden angle apart, which never line up."""
    angles = np.pi * (3 - np.sqrt(5)) * np.arange(n)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _sphere(n: int) -> np.ndarray:
    heights = np.linspace(-1, 1, 2 * n + 1)[1::2, None]
    return np.hstack([heights, np.sqrt(1 - heights**2) * _turns(n)])


def _disk(n: int) -> np.ndarray:
    return np.column_stack([np.sqrt((np.arange(n)[:, None] + 0.5) / n) * _turns(n), np.zeros(n)])


@torch.inference_mode()
def read_along(
    backend: LocalModel, prefix: list[int], ids: np.ndarray, feedback: str = "token", fixed: torch.Tensor | None = None
) -> dict[str, torch.Tensor]:
    """Our greedy shortcut: the three options and the `responses`, with Option 1's ids as `likeliest`.

    `fixed` has a row of ids for each position. Their probabilities are returned as `unsorted`.
    """
    advance, fed, tops, unsorted = backend.begin(prefix), torch.tensor(ids), [], []
    for position in range(M):
        probabilities = advance(fed).exp_()
        if position == 0:
            first, total = probabilities, torch.zeros_like(probabilities)
        total += probabilities
        tops.append(probabilities.topk(ELL))
        unsorted.append(probabilities[:, :0] if fixed is None else probabilities[:, fixed[position]])
        fed = probabilities if feedback == "expected" else tops[-1].indices[:, 0]
    likeliest = torch.cat([top.indices for top in tops], dim=1)
    return {
        "Option 1": torch.cat([top.values for top in tops], dim=1),
        "Option 2": total / M,
        "Option 3": first,
        "unsorted": torch.cat(unsorted, dim=1),
        "likeliest": likeliest,
        "responses": likeliest[:, ::ELL],
    }


@dataclass(frozen=True)
class Host:
    """A private copy of a model, with a place to plant: three random directions around one token."""

    backend: LocalModel
    prefix: list[int]
    token_id: int
    centre: np.ndarray
    axes: np.ndarray
    spare: np.ndarray  # ids to overwrite, from the token nearest the mean, which the model hardly ever writes

    @classmethod
    def of(cls, model: str, token: str | int, seed: int = 0) -> "Host":
        subject = Subject.read(locate(model))
        backend, token_id = LocalModel(subject.files, "cpu"), Vocabulary(subject.labels).id_of(token)
        head = backend.network.get_output_embeddings()
        head.weight = torch.nn.Parameter(head.weight.clone())  # or, if tied, planting would change what it writes
        table = backend.network.get_input_embeddings().weight.detach().numpy()[: len(subject.labels)]
        spread = np.linalg.norm(table - table.mean(axis=0), axis=1)
        directions = np.linalg.qr(np.random.default_rng(seed).normal(size=(table.shape[1], 3)))[0].T
        order = spread.argsort(kind="stable")
        axes = SIZE * np.median(spread) * directions
        return cls(backend, subject.start, token_id, table[token_id].copy(), axes, order[order != token_id])

    def plant(self, shape: np.ndarray) -> np.ndarray:
        """Overwrite a row for each point. Returns their ids."""
        ids, table = self.spare[: len(shape)], self.backend.network.get_input_embeddings().weight
        table.data[ids] = torch.tensor(self.centre + shape @ self.axes, dtype=table.dtype)
        return ids

    def at_once(self, shape: np.ndarray) -> dict[str, np.ndarray]:
        """The readings that need only the first position."""
        ids = self.plant(shape)
        plans = [Plan.checked(option, None, None, None, "token", 0) for option in (3, "log")]
        return {
            name: measure(self.backend, plan, [self.prefix], len(ids), ids)[0] for name, plan in zip(AT_ONCE, plans)
        }

    def along(self, shape: np.ndarray, feedback: str = "token") -> dict[str, np.ndarray]:
        """Options 1 and 2, the `responses`, and Option 1 `unsorted`.

        That reads the same three tokens for every point: at each position, the likeliest after the central token.
        """
        ids = self.plant(shape)
        fixed = read_along(self.backend, self.prefix, np.array([self.token_id]), feedback)["likeliest"]
        read = read_along(self.backend, self.prefix, ids, feedback, fixed.view(-1, ELL))
        return {name: values.numpy() for name, values in read.items()}
