# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -jupytext.text_representation.jupytext_version
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Hubs, and what survives them
#
# Why do most tokens have a change of slope, and a fiber dimension in the hundreds? Section 2.1 of the manifold paper
# reads the small-radius slope as noise that belongs to each token. There is another candidate: a few tokens that
# are everybody's neighbours.

# %% tags=["parameters"]
model = "gpt2"
top = 100  # how many hubs to remove
seed = 0

# %% tags=["set-up"]
import numpy as np
import pandas as pd

import tokengeo as tg
from tokengeo import published
from tokengeo.cloud import draw
from tokengeo.plots import curves, panels
from tokengeo.report.page import begin, code, keep, number, plain, say, show
from tokengeo.studies import manifold, sensitivity
from tokengeo.vocabulary import Vocabulary

begin()

# %% [markdown]
# ## Everybody's neighbours
#
# A token's *share* is the share of all tokens that have it among their 100 nearest.

# %%
cloud = tg.load(model)
words = Vocabulary.of(cloud)
hubs = tg.hubs(cloud, top)
show(words.named(hubs))

# %% tags=["remove-input"]
clump, near = manifold.clump(cloud), tg.neighbours(cloud)
say(
    f"With no hubs, a share would be about {100 / len(cloud.points):.1%}.",
    f"In {plain(published.title(model))}, {(hubs.share > 0.5).sum()} of these {top} have a share above one half.",
    f"A typical hub is {np.median(near.radii[hubs.token_id, 10]):.2g} from its tenth neighbour, and a typical token",
    f"{np.median(near.radii[:, 10]):.2g}. {hubs.token_id.isin(clump).sum()} of them lie near the mean of all tokens.",
)

# %% [markdown]
# Look at what they are. Control bytes and odd strings are tokens that training seldom or never saw
# {cite:p}`land2024fishing`, and they end up together near the centre. In many dimensions two ordinary tokens are
# nearly at right angles, so the centre is closer to each than they are to one another. A growing ball therefore
# meets the whole clump at almost one radius, and the curve takes a step.

# %%
whole = tg.fibertest(cloud, precision="stored")
without = tg.fibertest(cloud, precision="stored", exclude=hubs.token_id)
ranked = whole.tokens.drop(hubs.token_id).sort_values("fiber_dimension").token_id
typical = ranked.iloc[len(ranked) // 2]
(ax,) = panels()
curves.curve(ax, whole.radii[typical], label="all tokens")
curves.curve(ax, without.radii[without.tokens.token_id == typical][0], label="hubs removed")
say(f"This is {code(words.texts[typical])}, the token with the median fiber dimension.")

# %% [markdown]
# ## Remove them
#
# `exclude=` takes tokens out, both as tested points and as neighbours. Removing as many at random is the control.
# Both methods use the stored weights here.

# %%
removed = {"nothing": [], "hubs": hubs.token_id, "random": draw(cloud.token_ids, top, seed)}
effects = sensitivity.removals(cloud, removed, precision="stored")
show(effects)
counts = effects.set_index(["method", "removed"])["tokens rejecting"]
say(
    f"Without the hubs, the paper's method goes from {counts['paper', 'nothing']:,} rejected tokens to",
    f"{counts['paper', 'hubs']:,}, and the calibrated one from {counts['calibrated', 'nothing']:,} to",
    f"{counts['calibrated', 'hubs']:,}. The control leaves {counts['paper', 'random']:,} and",
    f"{counts['calibrated', 'random']:,}.",
)

# %% [markdown]
# The step is really there, so these rejections are not false alarms. But they report one clump many times over, and
# say little about the token at which each is made. The paper's very large fiber dimension for Llemma7B, and the
# vertical step in the probing paper's Figure 3, look like the same thing. That is a conjecture: we have not run
# Llemma7B.
#
# ## What remains
#
# Now round the weights again. The table gives the Jaccard overlap of the rejected sets under stored and bfloat16
# weights.

# %%
methods = ("paper", "calibrated")
exclusions = {"all tokens": [], "hubs removed": hubs.token_id}
runs = {
    (m, name): sensitivity.by_precision(cloud, m, exclude=ids)
    for m in methods
    for name, ids in exclusions.items()
}
overlaps = pd.Series(
    {key: sensitivity.overlap(run["stored"], run["bfloat16"]) for key, run in runs.items()}
).unstack()
show(overlaps.rename_axis("method").reset_index())

# %%
fragile, firm = (
    sensitivity.survivors(runs[method, "hubs removed"], cloud, words) for method in methods
)
say(
    f"With the hubs gone, {len(fragile)} tokens reject under all three precisions by the paper's method,",
    f"and {len(firm):,} by the calibrated one. Here is each of the latter, the least p first, with its curve on",
    "log-log axes and its nearest neighbours.",
)
show(firm.head(1000))
say("The table stops at 1,000 rows.", when=len(firm) > 1000)
keep(
    "hubs",
    top=top,
    effects=effects,
    survivors=list(firm.token),
    overlap=overlaps.loc["calibrated", "hubs removed"],
)

# %% [markdown]
# Read the neighbours. Where they form a small closed family, the curve crosses a gap once the family runs out and
# then climbs steeply into the rest of the vocabulary. That is a rise of the slope, and it belongs to the token.
#
# ## Exercises
#
# **1.** How many hubs must go? Remove the first 25, 50 and 75, and count the calibrated rejections.

# %% tags=["solution"]
for count in (25, 50, 75):
    summary = tg.fibertest(cloud, "calibrated", exclude=hubs.token_id[:count]).summary
    say(
        f"Without {count}: {summary['manifold_tokens']:,} tokens reject,",
        f"and the median fiber dimension is {number(summary['fiber_median'])}.",
    )

# %% [markdown]
# **2.** Make a hub effect yourself. Put a tight clump of 60 points at the centre of a sphere of dimension 300.

# %% tags=["solution"]
from tokengeo import shapes

ball, tight = (
    shapes.sphere(3000, 300, seed).points,
    0.05 * shapes.sphere(60, 300, seed + 1).points,
)
for name, points in {
    "The sphere alone": ball,
    "With the clump": np.vstack([ball, tight]),
}.items():
    say(
        f"{name}: {tg.fibertest(points, 'calibrated').summary['manifold_tokens']:,} points reject."
    )
