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
# are everybody's neighbours, which are called {term}`hubs <hub>`.
#
# The page ran with these parameters:

# %% tags=["parameters"]
model = "gpt2"
top = 100  # how many hubs to remove
seed = 0

# %% tags=["set-up"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import tokengeo as tg
from tokengeo import shapes
from tokengeo.cloud import draw
from tokengeo.plots import curves, panels
from tokengeo.report.page import begin, number, say, show
from tokengeo.studies import sensitivity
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
show(words.named(hubs), name="hubs")

# %% tags=["remove-input"]
from tokengeo import published
from tokengeo.report._words import code, counted, plain
from tokengeo.report.page import keep
from tokengeo.studies import manifold

clump, near = manifold.clump(cloud), tg.neighbours(cloud)
say(
    f"With no hubs, a share would be about {100 / len(cloud.points):.1%}.",
    f"In {plain(published.title(model))}, {(hubs.share > 0.5).sum()} of these {top} have a share above one half.",
    f"A typical hub is {np.median(near.radii[hubs.token_id, 10]):.2g} from its tenth neighbour, and a typical token",
    f"{np.median(near.radii[:, 10]):.2g}.",
    f"Of the hubs, {hubs.token_id.isin(clump).sum()} lie near the mean of all tokens.",
)

# %% [markdown]
# Look at what they are. Control bytes and odd strings are tokens that training seldom or never saw
# {cite:p}`land2024fishing`, and they end up together near the centre. The end of the list can hold ordinary words
# too, so removing the hubs removes some of those. In many dimensions two ordinary tokens are
# nearly at right angles, so the centre is closer to each than they are to one another. A growing ball therefore
# meets the whole clump at almost one radius, and the curve takes a step.

# %%
whole = tg.fibertest(cloud, precision="stored")
without = tg.fibertest(cloud, precision="stored", exclude=hubs.token_id)
ranked = whole.tokens.drop(hubs.token_id).sort_values("fiber_dimension").token_id
typical = ranked.iloc[len(ranked) // 2]
(ax,) = panels()
curves.curve(ax, whole.radii[typical], label="all tokens")
(after,) = without.radii[without.tokens.token_id == typical]
curves.curve(ax, after, label="hubs removed")
plt.show()

# %% tags=["remove-input"]
say(f"This is {code(words.texts[typical])}, the token with the median fiber dimension.")

# %% [markdown]
# ## Remove them
#
# `exclude=` takes tokens out, both as tested points and as neighbours. Removing as many at random is the control.
# Both methods use the stored weights here.

# %%
at_random = draw(cloud.token_ids, top, seed)
removed = {"nothing": [], "hubs": hubs.token_id, "random": at_random}
effects = sensitivity.removals(cloud, removed, precision="stored")
show(effects)

# %% tags=["remove-input"]
counts = effects.set_index(["method", "removed"])["tokens rejecting"]
say(
    f"Without the hubs, the paper's method goes from {counts['paper', 'nothing']:,} rejected tokens to",
    f"{counts['paper', 'hubs']:,}, and the calibrated one from {counts['calibrated', 'nothing']:,} to",
    f"{counts['calibrated', 'hubs']:,}. The control leaves {counts['paper', 'random']:,} and",
    f"{counts['calibrated', 'random']:,}.",
)

# %% [markdown]
# The step is really there, so rejections that it causes are not false alarms. But they report one clump many times
# over, and say little about the token at which each is made. The paper's very large fiber dimension for Llemma7B, and
# the vertical step in the probing paper's Figure 3, look like the same thing. That is a conjecture: we have not run
# Llemma7B.
#
# ## Round the weights again
#
# The table gives the {term}`Jaccard overlap` of the rejected sets under stored and {term}`bfloat16` weights. A dash
# means that neither set has a token.

# %%
methods = ("paper", "calibrated")
exclusions = {"all tokens": [], "hubs removed": hubs.token_id}
runs = {
    (m, name): sensitivity.by_precision(cloud, m, exclude=ids)
    for m in methods
    for name, ids in exclusions.items()
}
overlaps = {
    key: sensitivity.overlap(run["stored"], run["bfloat16"])
    for key, run in runs.items()
}
show(pd.Series(overlaps).unstack().rename_axis("method").reset_index())

# %% [markdown]
# (the-survivors)=
# ## The survivors

# %% tags=["remove-input"]
fragile, firm = (
    sensitivity.survivors(runs[method, "hubs removed"], cloud, words)
    for method in methods
)
say(
    f"With the hubs gone, the calibrated method rejects {counted(len(firm), 'token')} under all three precisions,",
    f"and the paper's method {len(fragile):,}.",
    f"Here are {'the first 300 of ' * (len(firm) > 300)}the former, the least p first:"
    if len(firm)
    else "",
)
say(" ".join(map(code, firm.token[:300])), when=len(firm))
say(
    "The table adds each one's curve, on log-log axes, and its nearest neighbours.",
    when=len(firm),
)
show(firm, name="survivors")
keep(
    "hubs",
    top=top,
    effects=effects,
    survivors=list(firm.token),
)

# %% [markdown]
# Read the neighbours. Where they form a small family, the curve crosses a gap once the family runs out and then climbs
# steeply into the rest of the vocabulary. That rise of the slope belongs to the token's own surroundings. It does not
# show a {term}`singularity`, since [a smooth cluster](../limits/advice) gives the same rise.
#
# ## Exercises
#
# **1.** How many hubs must go? Remove the first 25, 50 and 75, and count the calibrated rejections.

# %% tags=["solution"]
for count in (25, 50, 75):
    gone = hubs.token_id[:count]
    summary = tg.fibertest(cloud, "calibrated", exclude=gone).summary
    say(
        f"Without {count}: {summary['manifold_tokens']:,} tokens reject,",
        f"and the median fiber dimension is {number(summary['fiber_median'])}.",
    )
say("Part of a clump still makes a step, so nearly all of it must go.")

# %% [markdown]
# **2.** Make a hub effect yourself. Put a tight clump of 60 points at the centre of a sphere of dimension 300.

# %% tags=["solution"]
sphere = shapes.sphere(3000, 300, seed).points
tight = 0.05 * shapes.sphere(60, 300, seed + 1).points
clouds = {"The sphere alone": sphere, "With the clump": np.vstack([sphere, tight])}
for name, points in clouds.items():
    summary = tg.fibertest(points, "calibrated").summary
    say(f"{name}: {summary['manifold_tokens']:,} points reject.")
