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
# # An atlas of its tokens
#
# Where in the vocabulary are the high and the low dimensions, and which tokens sit at the singularities? This page
# draws the manifold paper's Figure 2 and its maps (Figures 7 to 10), then checks what its Sections 3 and 4 say in
# words.
#
# The page ran with these parameters:

# %% tags=["parameters"]
model = "gpt2"
sample = None  # how many tokens to map; None maps all
token = None  # whose neighbourhood to show; None takes the one with the least p
seed = 0
again = False  # True lays the map out even if the book has a record of it

# %% tags=["set-up"]
import matplotlib.pyplot as plt
import pandas as pd

import tokengeo as tg
from tokengeo_book.page import begin, say, show
from tokengeo_book.plots import panels, scatter
from tokengeo_book.studies import manifold, projections
from tokengeo_book.tokens import kinds_of, named, whole_vocabulary

begin()

# %%
result = tg.fibertest(model, "paper")
cloud = tg.load(model, result.summary["precision"])
words, tokens = whole_vocabulary(cloud), result.tokens
print(f"{len(tokens):,} tokens, of which {tokens.rejects_manifold.sum():,} reject")

# %% tags=["remove-input"]
from tokengeo_book import published
from tokengeo_book.findings import map_figures
from tokengeo_book.page.words import code, counted, joined, plain
from tokengeo_book.plots import interactive
from tokengeo_book.scorecard.verdicts import illustrate, judge
from tokengeo_book.studies._criteria import atlas

say(f"**{plain(published.title(model))}** is {published.role(model)}.")

# %% [markdown]
# ## Figure 2: local dimension
#
# The paper's figure is of GPT-2, and comes from an earlier estimator {cite:p}`robinson2024structure`. Ours comes from
# our reconstruction of the later one.
#
# > **The paper's claim.** On a manifold the local dimensions would make one peak. They make several, which reflects
# > the tokens' own neighbourhoods (Section 1.1).
# >
# > **Criterion.** The {term}`fiber dimension` has more than one peak. If the model has a clump of tokens at its
# > centre, 3,000 random tokens are tested again without it, and if that changes the answer the result is inconclusive.
# > We added that condition after seeing [what a clump does](../limits/hubs).
# >
# > **Control.** A smooth sphere with a clump at its centre must not pass.

# %%
(ax,) = panels()
result.plot(ax=ax)
plt.show()
print(f"{tokens.base_dimension.isna().mean():.0%} of the tokens have no second stratum")

# %% [markdown]
# *Figure 2 of the manifold paper, redrawn.* How many tokens have each dimension, on a logarithmic axis. Count the peaks
# of the fiber dimension, and see how much of it lies past the dimension of the space itself, where a slope can no
# longer be the dimension of anything.

# %% tags=["remove-input"]
judge("manifold Figure 2", atlas.several_peaks(cloud, result, seed), model)

# %% [markdown]
# ## Figures 7 to 10: the map
#
# As in the paper, the embedding is reduced to 50 principal components and then to two by t-SNE. Tokens that
# are close on the map tend to be close in the embedding; the sizes of clusters and the gaps between them mean
# little. Grey tokens have no second {term}`stratum`.
#
# > **The paper's claim.** GPT-2 (Figure 10) has a large, isolated cluster of low fiber dimension that holds mostly
# > numbers and dates. Pythia (Figure 8) has one that holds mostly whitespace and non-printing tokens. For Llemma and
# > Mistral (Figures 7 and 9) it describes how the map looks, and we have no test of that.
# >
# > **Criterion.** Take the lowest 2% of the dimensions, and join two such tokens if one is among the other's ten
# > nearest on the map. Some cluster of 20 or more is mostly of the kind named; with 10 to 19 the result is
# > inconclusive. We set these numbers after seeing the maps, and do not test how isolated the cluster is.
# >
# > **Control.** Neither the highest 2% on the same map, nor the lowest on a plain sphere whose points are labelled with
# > random tokens, may pass.

# %%
layout = projections.token_map(cloud, result, sample, seed, again)
scatter.dimension_maps(layout, projections.landmarks(layout, result, seed))
plt.show()

# %% [markdown]
# *Figures 7 to 10 of the manifold paper, redrawn for this model.* One map, coloured by each of the two dimensions.
# Look for patches of one colour, which are groups of related tokens that share a dimension. Each label gives two common
# tokens from the middle of one of the map's k-means clusters.

# %% tags=["remove-input"]
for figure in map_figures(model):
    if kind := atlas.CLUSTERS.get(figure):
        judge(
            f"manifold {figure}",
            atlas.cluster_of(kind, layout, tokens.fiber_dimension, words, seed),
            model,
        )
    else:
        illustrate(
            f"manifold {figure}",
            f"A map of {len(layout):,} tokens, to set beside {figure}.",
            model,
        )
say(
    "**The places on this map are recorded**, from a run of t-SNE on the same points, and `make book FULL=1` finds",
    "them again. The dimensions and the verdicts were computed in this build.",
    when=layout.attrs["recorded"],
)
say(
    f"This map shows a seeded sample of {len(layout):,} tokens, rejections included, tested against the whole",
    "vocabulary. `make book FULL=1` maps them all.",
    when=len(layout) < len(tokens),
)

# %% [markdown]
# Here is the same map to explore. Click a token or search for one, and its verdict under the paper's method appears
# below the map, with its curve and its neighbours. The search covers the whole vocabulary.

# %% tags=["remove-input"]
interactive.explore(result, layout)

# %% [markdown]
# *Figure.* The map as an explorer. Red rings mark the tokens that reject, and the list under the map groups those that
# are near each other. For the calibrated method's verdicts in the same form, [make a report](../use/asking).
#
# ## One neighbourhood in three dimensions
#
# The paper's second version opens with such a view. Here it is from three sides.

# %% tags=["remove-input"]
centre = words.id_of(token) if token is not None else int(tokens.p_manifold.argmin())
say(
    f"These are the tokens nearest to {code(words.texts[centre])}, which is ringed, on their own principal axes."
)
scatter.neighbourhood(projections.neighbourhood(cloud, result, centre))
plt.show()

# %% [markdown]
# *Figure.* One token's 200 nearest on each pair of their first three principal axes. Red ones reject. Three
# axes hold little of a space this wide, so the view can suggest a cluster, but cannot show or rule out a singularity.
#
# ## The claims in words
#
# A pattern among a few dozen tokens means something only if the vocabulary lacks it. So each claim is set beside
# its base rate, with Fisher's exact test. The kinds are rules of ours, applied to each token's text.
#
# A share is read as *higher* or *lower* if p is under 0.01, shared among the four kinds. It is *much the same* if its
# whole interval is close to the base rate (within five points, and within half of it), and otherwise *inconclusive*. We
# read nothing into a group of fewer than 20 tokens.
#
# ### Which tokens reject?
#
# Section 3 says that GPT-2's rejected tokens start words, that Pythia's are word fragments, and that Llemma's and
# Mistral's are of both kinds.

# %%
kinds = kinds_of(words)
rates = manifold.against_base_rate(tokens.rejects_manifold, kinds)
show(rates)

# %% tags=["remove-input"]
starting, rejected = rates["count"][0], tokens.rejects_manifold.sum()
say(
    f"{starting} of the {rejected} rejected tokens start a word, and {rejected - starting} do not.",
    "So the paper's description holds for only a part of them.",
    when=published.alias(model) == "gpt2" and starting < rejected,
)
open_kinds = [f"“{kind}”" for kind in rates.kind[rates.reading == "inconclusive"]]
say(
    f"With {counted(tokens.rejects_manifold.sum(), 'rejected token')}, {manifold.departures(rates)}.",
    f"For {joined(open_kinds)} the intervals still allow a real difference."
    if open_kinds
    else "",
)

# %% [markdown]
# ### Which tokens have a low dimension?
#
# Section 3 finds a cluster of numbers and dates with a low fiber dimension in GPT-2, and Section 4 finds whitespace
# and non-printing tokens at the low end in Llemma and Pythia. We take the lowest 2%.

# %%
low = manifold.lowest(tokens.fiber_dimension)
low_rates = manifold.against_base_rate(low, kinds)
show(low_rates)

# %% tags=["remove-input"]
say(f"Among these {counted(low.sum(), 'token')}, {manifold.departures(low_rates)}.")

# %% [markdown]
# ### Are some tokens isolated?
#
# Section 4 says that most models have tokens of dimension 0. We count those under 1, the probing paper's threshold,
# and list the lowest five.

# %%
print(f"Under 1: {(tokens.fiber_dimension < 1).sum():,} of {len(tokens):,} tokens")
lowest = tokens.nsmallest(5, "fiber_dimension")
show(named(lowest[["token_id", "fiber_dimension"]], words))

# %% [markdown]
# ### Do rejected tokens have fewer synonyms?
#
# Sections 1 and 2.1 say so. If synonyms are near neighbours, a rejected token should be farther from its five
# nearest than other tokens are. With no difference, the chance of being farther is 0.5.

# %%
synonyms = manifold.synonym_distance(cloud, tokens.rejects_manifold)
show(synonyms)

# %% tags=["remove-input"]
readings = {
    "higher": "They are farther, as the paper expects.",
    "lower": "They are nearer, against what the paper expects.",
    "much the same": "The interval lies within 0.06 of one half, so any difference is small.",
    "inconclusive": "That is inconclusive: no difference is clear, but the interval allows a real one.",
    "too few": "Too few tokens reject for this to show anything.",
}
for word in synonyms.get("reading", []):
    say(readings[word])

# %% [markdown]
# ### Two interpretations
#
# These two are readings of the result. Nothing on this page tests them.
#
# **Polysemy.** A word with two meanings might sit where two regions of meaning are pinched together, and a pinch is
# a {term}`singularity` {cite:p}`jakubowski2020topology`. Section 4 points to rejected tokens with two senses. Many
# common words have two senses, though, so a test would need a base rate here too.
#
# **Geodesics.** A geodesic is a shortest path that stays within the space. Near a pinch, a small step can change that
# path entirely, and to an isolated point there is no path. Section 4 concludes that geodesic distance may say little
# about meaning. This concerns a continuous space that the tokens are assumed to be a sample of.
#
# ## Exercises
#
# **1.** Do numbers and dates have a lower dimension than other tokens? Compare the median of each kind.

# %% tags=["solution"]
medians = {
    name: tokens.fiber_dimension[kind].median()
    for name, kind in kinds.assign(all=True).items()
}
table = pd.Series(medians, name="median fiber dimension").rename_axis("kind")
show(table.reset_index())
say(f"The kind with the lowest median is “{table.idxmin()}”.")

# %% [markdown]
# **2.** Check the base-rate table itself: give it a random group as large as the rejected one.

# %% tags=["solution"]
shuffled = tokens.rejects_manifold.sample(frac=1, random_state=seed, ignore_index=True)
show(manifold.against_base_rate(shuffled, kinds))
say(
    "Even a random group's shares stray from the base rates.",
    "The p-values say whether they stray too far.",
)

# %% [markdown]
# **3.** With a pencil: suppose that 44 of 66 rejected tokens start a word, and so do 65% of all tokens. How many would
# you expect among 66 random tokens, give or take how many? Is "most rejected tokens start a word" a finding?
#
# ```{admonition} Solution
# :class: dropdown
# The count is nearly binomial, with mean $66 \times 0.65 = 42.9$ and standard deviation
# $\sqrt{66 \times 0.65 \times 0.35} = 3.9$. So 44 is just what chance gives. The sentence is true, but it describes the
# vocabulary and not the rejections.
# ```
