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
# # Its tokens, by prompting
#
# Section 4 of the probing paper prompts Llemma7B with each token alone, counts what it writes, and finds that those
# counts have the local dimension of the embedding. This page repeats each figure on one model.
# [How many repeats?](../probing/repeats) says what we conclude.
#
# The page ran with these parameters:

# %% tags=["parameters"]
model = "EleutherAI/pythia-70m"
sample = 1000  # how many random tokens to probe; None probes all
repeats = 32  # responses to each
token = " }"  # for Figure 3
seed = 0
again = False  # True probes even if the book has a record of these settings

# %% tags=["set-up"]
import matplotlib.pyplot as plt
import pandas as pd

import tokengeo as tg
from tokengeo_book.page import begin, say, show
from tokengeo_book.studies import section4
from tokengeo_book.tokens import named, whole_vocabulary

begin()

# %% [markdown]
# ## The spaces
#
# We probe the random tokens, and the 100 whose {term}`dimension <fiber dimension>` in the whole embedding is lowest.
# None is from [the clump](../limits/hubs), and each follows the model's start token. Every space below gives these
# tokens coordinates, and a token's dimension there is the slope of its count among the others.
#
# - **Embedding:** the true coordinates, which a perfect probe would return.
# - **Counted:** the paper's method, which samples responses of 30 tokens and counts. *Option 1* keeps the top 3
#   frequencies at each position, and *Option 2* every token's frequency over the whole response. *Option 3* counts
#   first tokens alone, which is so cheap that it gets 4,096 repeats.
# - **Greedy:** our shortcut, with the same options, from the exact probabilities along the likeliest response.
# - **Scrambled:** a {term}`control`. It is Option 1, with each coordinate shuffled among the tokens.
# - **Noise:** another. It is copies of one token, which differ only by the luck of their counts.

# %%
cloud = tg.load(model)
words = whole_vocabulary(cloud)
run = section4.section_4(model, sample, repeats, token, seed, again)
dimension, scores = section4.dimensions(run), section4.scores(run)
show(scores.reset_index())

# %% [markdown]
# *Table.* The *median* is that of the random tokens' dimensions. The {term}`AUC` is the chance that a low token comes
# out under a random one. {term}`Spearman's ρ` is 1 if a space orders the tokens' dimensions as the embedding does,
# and 0 if the orders are unrelated. *Overlap* is the share of a token's ten nearest that are so in the embedding too.

# %% tags=["remove-input"]
from tokengeo_book import published, records
from tokengeo_book.page import guard, keep
from tokengeo_book.page.words import origin, plain
from tokengeo_book.plots import charts, curves, panels
from tokengeo_book.scorecard.verdicts import illustrate, judge
from tokengeo_book.studies._criteria import probing as criteria

illustrate(
    "probing Algorithm 1",
    f"All three options, on {len(dimension):,} of {len(cloud.points):,} tokens, with {repeats} repeats"
    f"{', in a recorded run' if run['recorded'] else ''}. That it runs does not show that it works.",
    model,
)
say(origin(run, "make records"))
if run["recorded"]:
    guard(section4.is_reproduced(run), "The record is stale. Run make records.")
say(
    f"{plain(published.title(model))} is **a stand-in** for the paper's Llemma7B, and we probe a sample of its tokens.",
    "So a difference below does not refute the paper.",
    when=published.alias(model) != "llemma7b",
)
keep("option 1", scores=scores.reset_index(), probed=len(dimension), repeats=repeats)

# %% [markdown]
# ## Theorem 1: is the response long enough?
#
# > **The paper's claim.** Option 1's 90 readings are more than twice the dimension $d$ of a {term}`manifold` that
# > contains the tokens, as [the theorem](probing-theorem) asks. That is sufficient, and not necessary.
# >
# > **Criterion.** They are, with $d$ as twice the median dimension in the whole embedding. The paper doubles the
# > dimension of its largest piece, so this is lenient.
# >
# > **Control.** A response of one token must not pass.

# %% tags=["remove-input"]
d = 2 * dimension["whole embedding"][~dimension.low].median()
trial = criteria.condition(d, cloud.points.shape[1], section4.context_of(model))
show(pd.DataFrame({"d": [d], "2d": 2 * d, "readings": 90}))
judge("probing Theorem 1, its condition", trial, model)

# %% [markdown]
# ## Figure 2: the three options
#
# > **The paper's claim.** Every option gives tokens of low dimension a lower probed dimension than random ones.
# >
# > **Criterion.** By counting, each option's AUC is above one half, with the whole of its 95% interval.
# >
# > **Control.** Scrambled coordinates must not pass, and the embedding must.

# %% tags=["remove-input"]
groups = dimension.low.map({False: "random tokens", True: "100 of low dimension"})
charts.boxes(dimension[scores.index], groups)
plt.show()

# %% [markdown]
# *Figure 2 of the probing paper, on this model.* Each box spans the middle half of a group's dimensions. A space
# recovers the difference if its box for the low tokens lies to the left of its box for the random ones.

# %% tags=["remove-input"]
judge("probing Figure 2", criteria.groups_told_apart(scores), model)

# %% [markdown]
# ## Figures 3 and 4: one token's curve, and all the dimensions
#
# > **The paper's claim.** Under Option 1 a token's curve has the slope of its curve in the embedding, and so the two
# > histograms of dimensions coincide.
# >
# > **Criterion.** By counting, the median is within a factor of 2 of the embedding's. Where scrambled coordinates pass
# > that too, we drop it, and ask instead for a ρ above 0.3 with its whole interval.
# >
# > **Control.** Scrambled coordinates must not pass, and the embedding must.

# %% tags=["remove-input"]
shown, (ax,) = (
    ["embedding", section4.COUNTED, section4.GREEDY, section4.NOISE],
    panels(),
)
for name in shown:
    radii = records.unpacked(run["curves"][name])
    curves.curve(ax, radii / radii[10], label=name)
ax.set(
    title=f"The token {words.shown([run['example']])[0]}",
    xlabel="radius / tenth radius",
)
plt.show()

# %% [markdown]
# *Figure 3 of the probing paper, on this model.* One token's curves, made to meet at rank 10, since their units differ.
# If prompting recovers the dimension, the counted curve runs parallel to the embedding's.

# %% tags=["remove-input"]
slopes = dimension.loc[run["example"], shown]
illustrate(
    "probing Figure 3",
    "The token's slopes: "
    + "; ".join(f"{slope:.1f} ({name})" for name, slope in slopes.items())
    + ".",
    model,
)

# %% tags=["remove-input"]
charts.dimension_histograms(dimension[~dimension.low][shown])
plt.show()

# %% [markdown]
# *Figure 4 of the probing paper, on this model.* The random tokens' dimensions. The paper sets the probed ones beside
# a {term}`base dimension`. In our models that is a ledge which the clump makes, so we measure without the clump.

# %% tags=["remove-input"]
judge("probing Figure 4", criteria.dimensions_match(scores), model)

# %% [markdown]
# ## Figure 5: isolated tokens
#
# A slope under 1 means that doubling the radius does not even double the count. The paper calls such a token
# *isolated*.
#
# > **The paper's claim.** Isolated tokens have a lower dimension under Option 1 than the others.
# >
# > **Criterion.** As for Figure 2. Fewer than 20 are not judged, and we then plot the lowest 20 in their place.
# >
# > **Control.** Scrambled coordinates must not pass, and the embedding must.

# %% tags=["remove-input"]
true = dimension["whole embedding"]
is_lowest = (true < 1) | (true.rank(method="first") <= 20)
charts.boxes(
    dimension[shown], is_lowest.map({False: "other tokens", True: "the most isolated"})
)
plt.show()

# %% [markdown]
# *Figure 5 of the probing paper, on this model.* In the paper the isolated tokens' box is the lower one.

# %% tags=["remove-input"]
judge("probing Figure 5", criteria.isolated_are_lower(dimension), model)

# %% [markdown]
# ## Table 1: responses, and glitch tokens
#
# The paper notes that a response to one token can be coherent, and that probing may so be finding
# {term}`glitch tokens <glitch token>` {cite:p}`land2024fishing`. We added up to 50 of them to the run: tokens that
# [the model cannot repeat](../use/asking). Here is one sampled response each for a few tokens of both kinds.

# %% tags=["remove-input"]
show(named(pd.DataFrame(run["responses"]), words))
illustrate(
    "probing Table 1",
    "Responses to single tokens. Whether they are coherent is for the reader to judge.",
    model,
)

# %% [markdown]
# Do the coordinates give a glitch token away? This is the chance that one is nearer to another probed token than an
# ordinary token is, and the chance that it is farther from the median point. A guess scores one half.

# %% tags=["remove-input"]
show(section4.glitch_table(run))

# %% [markdown]
# ## Exercises
#
# **1.** In the first table, compare each counted median with its noise. Why does noise have a dimension at all?
#
# ```{admonition} Solution
# :class: dropdown
# Each frequency has an error of its own, so the copies of one token fill a small cloud with many directions. A slope
# measures the directions in which points differ, whatever the cause. If the noise is wider than the gaps between real
# tokens, the slope is the noise's.
# ```
#
# **2.** A smooth copy keeps the slope at very small radii, but a sample never reaches those. Suppose that the probe
# turns each true distance $r$ from some token into $r^2$. What happens to its ten nearest neighbours, and to its
# dimension? What if it turns $r$ into $100\,r$?
#
# ```{admonition} Solution
# :class: dropdown
# Both maps keep the order of the distances, so the neighbours are untouched. The $k$-th neighbour of a point of
# dimension $d$ has $\log k = d \log r + \text{constant}$. With $r^2$ the logarithms of the radii double, and the slope
# becomes $d / 2$. With $100\,r$ they only move sideways. So a probe can get every neighbour right and the dimension
# wrong, while the scrambled control has a plausible dimension with next to no neighbour right.
# ```
