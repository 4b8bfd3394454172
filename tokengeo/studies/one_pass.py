"""The probing paper's three options from one pass over the tokens.

They all read the same greedy response. Options 2 and 3 would take 10 GB each for 50,000 tokens, and Figure 2 needs
only their distances from a few anchors. So those distances are kept, and the coordinates are not.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch

from .. import cache
from ..cloud import Cloud
from ..probing import probe
from ..probing.local import LocalModel
from ..probing.plan import DEFAULTS
from ..probing.runs import run_in
from ..probing.subject import Subject
from ..sources.hub import locate
from ..sources.probed import Probed

BATCH = 256
WIDE = (2, 3)


@dataclass(frozen=True)
class Pass:
    probed: Probed  # under Option 1
    distances: dict[int, np.ndarray]  # for Options 2 and 3: a row for each anchor, and a column for each token


def one_pass(model: str, tokens: Cloud, anchors: np.ndarray) -> Pass:
    """Like a run of `probe`, this is saved as it goes. `anchors` holds distinct ids from among the tokens."""
    runs = [probe(model, option, anchors) for option in WIDE]
    m, ell = DEFAULTS[1]
    assert ell is not None
    subject, prefix = Subject.read(locate(model)), runs[0].provenance["prefix"]
    settings = {"model": subject.files.name, "revision": subject.files.revision}
    settings |= {"option": "1, with distances under 2 and 3"}
    settings |= {"prefix": prefix, "anchors": cache.digest(anchors)}

    def run_on(backend: LocalModel) -> Probed:
        fixed = [torch.tensor(np.array(run.points), dtype=torch.float64, device=backend.device) for run in runs]

        @torch.inference_mode()
        def measure(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            advance, fed, tops = backend.begin(prefix), torch.tensor(ids), []
            for position in range(m):
                probabilities = advance(fed).exp_()
                if position == 0:
                    first, total = probabilities, torch.zeros_like(probabilities)
                total += probabilities
                tops.append(probabilities.topk(ell))
                fed = tops[-1].indices[:, 0]
            apart = [torch.cdist(wide.double(), anchor).float() for wide, anchor in zip((total / m, first), fixed)]
            points = torch.cat([*(top.values for top in tops), *apart], dim=1)
            return points.cpu().numpy(), torch.stack([top.indices[:, 0] for top in tops], dim=1).cpu().numpy()

        folder = cache.folder() / "probes" / cache.digest(settings, tokens.token_ids)
        shape = (m * ell + len(WIDE) * len(anchors), m)
        return run_in(folder, settings, tokens.token_ids, tokens.labels, shape, BATCH, backend, measure, subject.decode)

    whole = subject.locally(run_on)
    distances = np.split(np.array(whole.points[:, m * ell :].T, np.float64), len(WIDE))
    for apart in distances:
        apart[np.arange(len(anchors)), whole.rows_of(anchors)] = 0  # rounding leaves a little
    return Pass(replace(whole, points=np.ascontiguousarray(whole.points[:, : m * ell])), dict(zip(WIDE, distances)))
