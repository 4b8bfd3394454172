"""From volume curves to strata, under either method."""

import numpy as np

from ._settings import Settings
from ._util.blocks import spans
from ._util.parallel import in_parallel
from .detectors import calibrated, cfar, verdicts
from .detectors.curves import SMALLEST_RADIUS, Strata


def detect(radii: np.ndarray, settings: Settings) -> tuple[Strata, np.ndarray]:
    """The strata and their adjusted p-values. A point that cannot be judged has no score."""
    ranks, alpha, most = settings.ranks, settings.alpha, settings.max_strata
    blocks = [radii[span] for span in spans(len(radii), 100_000 // ranks[1])]
    if not np.isfinite(radii[:, -1]).all():
        raise ValueError("Some distances are past float64's largest number, 1.8e308. Scale the points down.")
    if settings.method == "paper":
        found = in_parallel(lambda block: cfar.find_strata(block, ranks, alpha, settings.window, most), blocks)
        strata = Strata.joined(found)
        strata.score[radii[:, -1] <= SMALLEST_RADIUS] = np.nan
        return strata, verdicts.holm_over_rows(strata)
    parts, sides = zip(*in_parallel(lambda block: calibrated.find_strata(block, ranks, alpha, most), blocks))
    strata = Strata.joined(parts)
    strata.score[np.concatenate(in_parallel(lambda block: calibrated.tied(block, ranks), blocks))] = np.nan
    return strata, verdicts.holm_over_tokens(strata, np.concatenate(sides))
