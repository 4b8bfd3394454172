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
# # Hubs, and what survives them
#
# Why do most tokens have a change of slope, and a fiber dimension in the hundreds? Section 2.1 of the manifold paper
# reads the small-radius slope as noise that belongs to each token. There is another candidate: a few tokens that
# are everybody's neighbours, which are called {term}`hubs <hub>`.
#
# The page ran with these parameters:

# %% tags=["parameters"]
model = "gpt2"
top = None  # how many hubs to remove; None leaves it to the package's rule
seed = 0
again = False  # True rounds the weights even if the book has a record of that

# %% tags=["set-up"]
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import tokengeo as tg
from tokengeo import shapes
from tokengeo_book.page import begin, number, say, show
from tokengeo_book.plots import curves, panels
from tokengeo_book.studies import sensitivity
from tokengeo_book.tokens import named, seeded_sample, whole_vocabulary

begin()
warnings.filterwarnings("ignore", ".* hubs are in many")  # we leave them in on purpose

# %% [markdown]
# ## Everybody's neighbours
#
# A token's *share* is the share of all tokens that have it among their 100 nearest.
#
# Where does the list of hubs end? In many dimensions even a smooth cloud has popular points, those near its middle, but
# they thin out gradually. So the package looks for a *clump*, in three steps, and `fibertest` leaves it out.
#
# 1. Among the 1,000 points nearest the middle, take the eight that lie closest together. Their mean is the centre.
# 2. Take a ball around it, half as wide as the median distance from it, or up to 0.9 as wide if need be. The ball is
#    *tight* if most of its points lie within 0.7 of its radius. In a smooth cloud, most lie near its rim. A ball with
#    over 15% of all the points counts only if they are all but equal.
# 3. A tight ball is a clump if at least a tenth of the other points have its centre among their 200 nearest. In a cloud
#    of under 50,000 points, where that is easier, it takes up to half.
#
# The search then goes on, since a clump can have several parts. The column `hub` shows its choice. We set these numbers
# on GPT-2, two Pythias, BERT, MiniLM, SmolLM2 and RoBERTa. [The advice](../limits/advice) gives the result on others.

# %%
cloud = tg.load(model)
words = whole_vocabulary(cloud)
frequent = tg.hubs(cloud, top or 100)
hubs = frequent.attrs["hubs"] if top is None else list(frequent.token_id[:top])
show(named(frequent, words), name="hubs")

# %% tags=["remove-input"]
from tokengeo_book import published
from tokengeo_book.page import keep
from tokengeo_book.page.words import code, counted, origin, plain

near = tg.neighbours(cloud)
say(
    f"With no hubs, a share would be about {100 / len(cloud.points):.1%}.",
    f"In {plain(published.title(model))}, {(frequent.share > 0.5).sum()} of these {len(frequent)} have a share above",
    f"one half, and we remove {counted(len(hubs), 'token')}.",
)
if hubs:
    say(
        f"A typical one is {np.median(near.radii[hubs, 10]):.2g} from its tenth neighbour, and a typical token",
        f"{np.median(near.radii[:, 10]):.2g}.",
    )

# %% [markdown]
# Look at what they are. Control bytes and odd strings are tokens that training seldom or never saw
# {cite:p}`land2024fishing`, and they end up together near the centre. The end of the list can hold ordinary words
# too, which is a reason not to remove a fixed number. In many dimensions two ordinary tokens are nearly at right
# angles, so the centre is closer to each than they are to one another (exercise 1). A growing ball therefore meets the
# whole clump at almost one radius, and the curve takes a step.

# %%
whole = tg.fibertest(cloud, "paper", precision="stored")
without = tg.fibertest(cloud, "paper", precision="stored", exclude=hubs)
ranked = whole.tokens.drop(hubs).sort_values("fiber_dimension").token_id
typical = ranked.iloc[len(ranked) // 2]
(ax,) = panels()
curves.curve(ax, whole.radii[typical], label="all tokens")
(after,) = without.radii[without.tokens.token_id == typical]
curves.curve(ax, after, label="hubs removed")
plt.show()

# %% [markdown]
# *Figure.* One ordinary token's count, with and without the hubs. An upright stretch is a clump arriving all at once,
# and a line fitted across it is far steeper than the rest of the curve.

# %% tags=["remove-input"]
say(f"This is {code(words.texts[typical])}, the token with the median fiber dimension.")

# %% [markdown]
# ## Remove them
#
# We take the hubs out, both as tested points and as neighbours. Removing as many at random is the control.
# Both methods use the stored weights here.

# %%
at_random = seeded_sample(cloud.token_ids, len(hubs), seed)
removed = {"nothing": [], "hubs": hubs, "random": at_random}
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
rounded = sensitivity.rounded_again(cloud, hubs, again)
show(pd.DataFrame(rounded["overlaps"]))

# %% tags=["remove-input"]
say(
    origin(rounded),
    "So are the verdicts under rounding in the next section." * rounded["recorded"],
)

# %% [markdown]
# (the-survivors)=
# ## The survivors

# %% tags=["remove-input"]
stored = tg.fibertest(cloud, exclude=hubs, keep_hubs=True)
firm = sensitivity.survivors({"stored": stored}, cloud, words)
firm, fragile = (
    firm[firm.token_id.isin(rounded["firm"]["calibrated"])],
    rounded["firm"]["paper"],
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
    top=len(hubs),
    effects=effects,
    survivors=list(firm.token),
)

# %% tags=["remove-input"]
on_stored = stored.summary["manifold_tokens"]
round_number = tg.fibertest(cloud, exclude=tg.hubs(cloud, 100).token_id)
say(
    f"On the stored weights alone there are {on_stored:,}, and those are the ones that we go on to study.",
    "The number depends on where the list of hubs ends. Removing the 100 most frequent neighbours as well, ordinary",
    f"words and all, leaves {round_number.summary['manifold_tokens']:,}.",
)

# %% [markdown]
# Read the neighbours. Where they form a small family, the curve crosses a gap once the family runs out and then climbs
# steeply into the rest of the vocabulary. That rise of the slope belongs to the token's own surroundings. It does not
# show a {term}`singularity`. The calibrated test keeps its α only where each ball holds one nearly flat, evenly sampled
# piece, and [a smooth cluster](../limits/gallery) gives the same rise.
# [A later chapter](../limits/survivors) asks which of the two it is.
#
# ## Exercises
#
# **1.** With pencil and paper: tokens lie at random on the unit sphere in $D$ dimensions, and a tight clump lies at its
# centre. How far is a token from the clump, and from another token? Estimate how large $D$ must be before the clump is
# nearer than all of $N = 50{,}000$ others. The cosine of two random directions is nearly normal with variance $1/D$,
# and the largest of $N$ standard normal values is at most about $\sqrt{2 \ln N}$.
#
# ```{admonition} Solution
# :class: dropdown
# The clump is at distance 1. Another token is at $\sqrt{2 - 2 \cos\theta}$, which is about $\sqrt{2}$, and is under 1
# only if $\cos\theta > 1/2$. The largest cosine is at most about $\sqrt{2 \ln N / D}$, and that is under $1/2$ once
# $D > 8 \ln N \approx 87$. So in a few hundred dimensions, a clump at the centre comes before every unrelated token, in
# every neighbourhood. Only a token's true relatives can come sooner.
# ```
#
# **2.** How many hubs must go? Remove the first 25, 50 and 75, and count the calibrated rejections.

# %% tags=["solution"]
for count in (25, 50, 75):
    gone = frequent.token_id[:count]
    summary = tg.fibertest(cloud, exclude=gone, keep_hubs=True).summary
    say(
        f"Without {count}: {summary['manifold_tokens']:,} tokens reject,",
        f"and the median fiber dimension is {number(summary['fiber_median'])}.",
    )
say("Part of a clump still makes a step, so nearly all of it must go.")

# %% [markdown]
# **3.** Make a hub effect yourself. Put a tight clump of 60 points at the centre of a sphere of dimension 300.

# %% tags=["solution"]
sphere = shapes.sphere(3000, 300, seed).points
tight = 0.05 * shapes.sphere(60, 300, seed + 1).points
clouds = {"The sphere alone": sphere, "With the clump": np.vstack([sphere, tight])}
for name, points in clouds.items():
    summary = tg.fibertest(points, keep_hubs=True).summary
    say(
        f"{name}: {summary['manifold_tokens']:,} points reject,",
        f"and the rule finds {len(summary['hubs'])} hubs.",
    )
