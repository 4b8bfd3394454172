# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -jupytext.text_representation.jupytext_version
#     text_representation:
#       extension: .py
#       format_name: percent
#       format_version: '1.3'
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Precision and settings
#
# Would the same tokens reject if a detail were different? Section 2.2 of the manifold paper says that its results
# are insensitive to the false-alarm rate. We vary that, the window, the {term}`ranks <rank>` and the rounding of the
# weights. The {term}`Jaccard overlap` of two sets is the share of their members that are in both: 1 if they are
# equal, 0 if they have nothing in common.
#
# The page ran with these parameters:

# %% tags=["parameters"]
model = "gpt2"
again = False  # True runs the sweeps even if the book has a record of them

# %% tags=["set-up"]
import numpy as np
import pandas as pd
from scipy.stats import spearmanr

import tokengeo as tg
from tokengeo_book.page import begin, say, show
from tokengeo_book.studies import sensitivity
from tokengeo_book.studies.slopes import local_dimension

begin()

# %% [markdown]
# ## Rounding
#
# The format {term}`bfloat16` keeps 8 significant bits of a weight, and float16 keeps 11. The paper's GPT-2 rejections
# come out only under bfloat16, so that is the reference in every table here.

# %%
cloud = tg.load(model)
precisions = ["stored", "bfloat16"]
paper = sensitivity.by_precision(cloud, "paper", precisions=precisions)
reference = paper["bfloat16"]
show(sensitivity.compared(paper, reference))

# %% tags=["remove-input"]
from tokengeo_book import published
from tokengeo_book.page import keep, number, plain
from tokengeo_book.page.words import origin

moved = np.median(np.abs(reference.radii[:, 10:] / paper["stored"].radii[:, 10:] - 1))
overlap = sensitivity.overlap(paper["stored"], reference)
say(
    f"For {plain(published.title(model))}, rounding to bfloat16 moves a typical radius by {moved:.4%}.",
    f"The paper method's rejected sets before and after have an overlap of {number(overlap)}.",
    "A slope divides by the gap between neighbouring radii, and those gaps can be smaller than the rounding.",
    "Now the calibrated method, which sums many gaps before it compares.",
)

# %%
calibrated = sensitivity.by_precision(cloud, "calibrated", precisions=precisions)
show(sensitivity.compared(calibrated, calibrated["bfloat16"]))

# %% tags=["remove-input"]
steady = sensitivity.overlap(calibrated["stored"], calibrated["bfloat16"])
rejecting = calibrated["bfloat16"].tokens.rejects_manifold.mean()
say(
    f"Its overlap is {number(steady)}.",
    f"But it rejects {rejecting:.0%} of all tokens, and two sets that large cannot help overlapping."
    if rejecting > 0.5
    else "",
    "[The next chapter](../limits/hubs) repeats the comparison with the hubs removed.",
)
listed, stored = (sensitivity.rejected(paper[name]) for name in ("bfloat16", "stored"))
keep("rounding", moved=moved, listed=len(listed), kept=len(listed & stored))

# %% [markdown]
# ## The false-alarm rate
#
# Each row below is one call, such as `tg.fibertest(model, "paper", alpha=0.01)`.

# %%
sweeps = sensitivity.sweeps(cloud, again)
by_alpha = pd.DataFrame(sweeps["levels"])
show(by_alpha)

# %% tags=["remove-input"]
count, shared = by_alpha["tokens rejecting"], by_alpha["in the reference too"]
say(origin(sweeps))
say(
    f"The count runs from {count.min():,} to {count.max():,}, and some token rejects at {(count > 0).sum()} of the",
    f"{len(count)} levels. At α = 0.01, {shared[3]} of the reference's {count[2]} still reject.",
    "A looser level can lose a token, because α also sets where the detector stops: it takes the first window pair",
    "under α / 3, not the best.",
)

# %% [markdown]
# ## The window, the ranks, and float16

# %%
others = pd.DataFrame(sweeps["others"])
show(others)

# %% tags=["remove-input"]
say(
    f"The overlap with the reference runs from {number(others.Jaccard.min())} to {number(others.Jaccard.max())}."
)

# %% [markdown]
# The question "does any token reject?" and the question "which tokens reject?" can have answers of very different
# strength. Read the counts for the first, and the overlaps for the second.
#
# ## Exercises
#
# **1.** Is the calibrated method's set sensitive to α? Compare two other levels with 0.001.

# %% tags=["solution"]
levels = sensitivity.by_setting(
    cloud, "alpha", [1e-5, 1e-2], method="calibrated", precision="bfloat16"
)
table = sensitivity.compared(levels, calibrated["bfloat16"])
show(table)
say(
    f"The least overlap is {table.Jaccard.min():.3f}.",
    "This method takes the strongest window and not the first,",
    "so a looser level can only add tokens.",
)

# %% [markdown]
# **2.** Is the dimension as fragile as the list of rejections? Correlate each token's fiber dimension before and
# after rounding.

# %% tags=["solution"]
pair = [paper["stored"], reference]
first = spearmanr(*(run.tokens.fiber_dimension for run in pair)).statistic
fixed = spearmanr(*(local_dimension(run.radii) for run in pair)).statistic
say(
    f"Spearman's ρ is {first:.2f} for the first stratum's slope,",
    f"and {fixed:.4f} for one slope over all the ranks.",
    "A fit uses many radii, so it is steady.",
    "What can move is where the detector ends the stratum.",
)

# %% [markdown]
# **3.** With a pencil: where the slope is $d$, the radius at rank $k$ is proportional to $k^{1/d}$. By what share does
# it grow from rank $k - 1$ to rank $k + 1$, which is what a local slope divides by? Work it out at $k = 50$, for
# $d = 2$ and for $d = 400$. If rounding moves each radius by 0.005%, which of the two slopes does it disturb?
#
# ```{admonition} Solution
# :class: dropdown
# The logarithm of the radius grows by $\frac{1}{d} \log \frac{k + 1}{k - 1} \approx \frac{2}{dk}$. That is 2% for
# $d = 2$, and 0.01% for $d = 400$. An error of 0.005% is a four-hundredth of the first gap, but half of the second. So
# rounding leaves a low slope alone, and scrambles the local slopes wherever the curve is steep.
# ```
