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
# # An atlas of its tokens
#
# Where in the vocabulary are the high and the low dimensions, and which tokens sit at the singularities? This page
# draws the manifold paper's Figure 2 and its maps (Figures 7 to 10), then checks what its Sections 3 and 4 say in
# words.

# %% tags=["parameters"]
model = "gpt2"
sample = None  # how many tokens to map; None maps all
token = None  # whose neighbourhood to show; None takes the one with the least p-value
seed = 0

# %% tags=["set-up"]
import pandas as pd

import tokengeo as tg
from tokengeo import published
from tokengeo.plots import charts, interactive, scatter
from tokengeo.report.findings import map_figures
from tokengeo.report.page import begin, code, number, plain, say, show, verdict
from tokengeo.studies import manifold, projections
from tokengeo.vocabulary import Vocabulary

begin()

# %%
result = tg.fibertest(model)
cloud = tg.load(model, result.summary["precision"])
words, tokens = Vocabulary.of(cloud), result.tokens
say(f"**{plain(published.title(model))}** is {published.role(model)}.")

# %% [markdown]
# ## Figure 2: local dimension
#
# On a manifold every token would have the same dimension, and this histogram one narrow peak. The paper's
# Section 1.1 finds several peaks for GPT-2. Its figure comes from an earlier estimator {cite:p}`robinson2024structure`,
# and ours from our reconstruction of the later one.

# %%
dimensions = {
    "fiber (first stratum)": tokens.fiber_dimension,
    "base (second)": tokens.base_dimension,
}
charts.dimension_histograms(dimensions, latent=cloud.points.shape[1])

# %%
peaks = manifold.peaks(tokens.fiber_dimension)
about = f"The fiber dimension peaks near {' and '.join(map(number, peaks))}."
say(
    about,
    f"{tokens.base_dimension.isna().mean():.0%} of the tokens have one stratum, and so no base dimension.",
)
verdict("manifold Figure 2", len(peaks) > 1, f"{about} The paper has several peaks.")

# %% [markdown]
# ## The map
#
# As in Figures 7 to 10, the embedding is reduced to 50 principal components and then to two by t-SNE. Tokens that
# are close on the map tend to be close in the embedding; the sizes of clusters and the gaps between them mean
# little. Grey tokens have no second stratum.

# %%
layout = projections.token_map(cloud, result, sample, seed)
scatter.dimension_maps(layout)
say(
    f"This map shows a seeded sample of {len(layout):,} tokens, rejections included, tested against the whole",
    "vocabulary. `make book FULL=1` maps them all.",
    when=len(layout) < len(tokens),
)

# %% [markdown]
# Point at a token, drag to zoom, or search. Double-click to zoom out.

# %%
interactive.token_map(layout, words)

# %% [markdown]
# ## One neighbourhood in three dimensions
#
# The paper's second version opens with such a view. Drag to turn it.

# %%
centre = words.find_one(token) if token is not None else int(tokens.p_manifold.argmin())
say(
    f"These are the tokens nearest to {code(words.texts[centre])}, which is ringed, on their own principal axes."
)
interactive.token_map(
    projections.neighbourhood(cloud, result, centre), words, "neighbourhood"
)

# %% [markdown]
# ## The claims in words
#
# A pattern among a few dozen tokens means something only if the vocabulary lacks it. So each claim is set beside
# its base rate, with Fisher's exact test. The kinds are rules of ours, applied to each token's text.
#
# ### Which tokens reject?
#
# Section 3 says that GPT-2's rejected tokens start words, that Pythia's are word fragments, and that Llemma's and
# Mistral's are of both kinds.

# %%
kinds = words.kinds()
rates = manifold.against_base_rate(tokens.rejects_manifold, kinds)
show(rates)
say(
    f"Among the {tokens.rejects_manifold.sum():,} rejected tokens, {manifold.departures(rates)}."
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
gathered = projections.gathering(layout, low)
say(
    f"Among these {low.sum():,} tokens, {manifold.departures(low_rates)}.",
    f"On the map, {gathered:.0%} of their ten nearest tokens are low too; scattered, it would be 2%.",
)

# %%
for figure in map_figures(model):
    verdict(
        f"manifold {figure}",
        gathered > 0.1,
        f"Low dimensions gather, as {gathered:.0%} of their neighbours on the map are low too (2% by chance). "
        f"Among them, {manifold.departures(low_rates)}.",
    )

# %% [markdown]
# ### Are some tokens isolated?
#
# Section 4 says that most models have tokens of dimension 0. We count those under 1, the probing paper's threshold.

# %%
isolated = tokens[tokens.fiber_dimension < 1]
lowest = tokens.nsmallest(5, "fiber_dimension")
show(words.named(lowest[["token_id", "fiber_dimension"]]))
say(
    f"{len(isolated):,} tokens, {len(isolated) / len(tokens):.2%} of all, are under 1. The table has the lowest five."
)

# %% [markdown]
# ### Do rejected tokens have fewer synonyms?
#
# Sections 1 and 2.1 say so. If synonyms are near neighbours, a rejected token should be farther from its five
# nearest than other tokens are. With no difference, the chance of being farther is 0.5.

# %%
synonyms = manifold.synonym_distance(cloud, tokens.rejects_manifold)
show(synonyms)
for chance, p in synonyms.filter(["chance of being farther", "p"]).to_numpy():
    say(
        f"They are {'farther' if chance > 0.5 else 'nearer'}."
        if p < 0.01
        else "There is no clear difference."
    )

# %% [markdown]
# ### Two interpretations
#
# These two are readings of the result. Nothing on this page tests them.
#
# **Polysemy.** A word with two meanings might sit where two regions of meaning are pinched together, and a pinch is
# a singularity {cite:p}`jakubowski2020topology`. Section 4 points to rejected tokens with two senses. Many common
# words have two senses, though, so a test would need a base rate here too.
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
show(pd.Series(medians, name="median fiber dimension").rename_axis("kind").reset_index())

# %% [markdown]
# **2.** Check the base-rate table itself: give it a random group as large as the rejected one.

# %% tags=["solution"]
shuffled = tokens.rejects_manifold.sample(frac=1, random_state=seed, ignore_index=True)
show(manifold.against_base_rate(shuffled, kinds))
say(
    "Even a random group's shares stray from the base rates. The p-values say whether they stray too far."
)
