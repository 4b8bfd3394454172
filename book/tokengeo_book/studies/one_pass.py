"""The probing paper's three options from one pass over the tokens.

They all read the same greedy response. Options 2 and 3 would take 10 GB each for 50,000 tokens, and Figure 2 needs
only their distances from a few anchors. So those distances are kept, and the coordinates are not.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch

from tokengeo._cloud import Cloud
from tokengeo._util.hashing import digest
from tokengeo.probing import probe
from tokengeo.probing.local import LocalModel
from tokengeo.probing.runs import folder_of, run_in
from tokengeo.probing.subject import Subject
from tokengeo.sources.models.hub import locate
from tokengeo.sources.probe_runs import Probed

BATCH = 256
M, ELL = 30, 3
WIDE = ("Option 2", "Option 3")


@torch.inference_mode()
def read_along(
    backend: LocalModel, prefix: list[int], ids: np.ndarray, feedback: str = "token", fixed: torch.Tensor | None = None
) -> dict[str, torch.Tensor]:
    """The three options and the `responses`, a row for each id, with the ids that Option 1 read as `likeliest`.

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
class Pass:
    probed: Probed  # under Option 1
    distances: dict[str, np.ndarray]  # for Options 2 and 3: a row for each anchor, and a column for each token
    widths: list[int]  # of each option's coordinates
    context: int  # the model's window


def one_pass(model: str, tokens: Cloud, anchors: np.ndarray, prefix: str = "") -> Pass:
    """Like a run of `probe`, this is saved as it goes. `anchors` holds distinct ids from among the tokens."""
    runs = [probe(model, option, anchors, prefix=prefix) for option in (2, 3)]
    subject, lead = Subject.read(locate(model)), runs[0].provenance["prefix"]
    settings = {"model": subject.files.name, "revision": subject.files.revision}
    settings |= {"option": "1, with distances under 2 and 3"}
    settings |= {"prefix": lead, "anchors": digest(anchors)}

    def run_on(backend: LocalModel) -> Probed:
        fixed = [torch.tensor(np.array(run.points), dtype=torch.float64, device=backend.device) for run in runs]

        def measure(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            read = read_along(backend, lead, ids)
            apart = [torch.cdist(read[option].double(), anchor).float() for option, anchor in zip(WIDE, fixed)]
            return torch.cat([read["Option 1"], *apart], dim=1).cpu().numpy(), read["responses"].cpu().numpy()

        folder = folder_of(None, settings, tokens.token_ids)
        shape = (M * ELL + len(WIDE) * len(anchors), M)
        return run_in(folder, settings, tokens.token_ids, tokens.labels, shape, BATCH, backend, measure, subject.decode)

    whole = subject.locally(run_on)
    distances = np.split(np.array(whole.points[:, M * ELL :].T, np.float64), len(WIDE))
    for apart in distances:
        apart[np.arange(len(anchors)), whole.rows_of(anchors)] = 0  # rounding leaves a little
    probed = replace(whole, points=np.ascontiguousarray(whole.points[:, : M * ELL]))
    return Pass(probed, dict(zip(WIDE, distances)), [run.points.shape[1] for run in (probed, *runs)], subject.context)
