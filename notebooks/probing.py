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
# Can we see a model's token space without opening the model? Section 4 of the probing paper prompts Llemma7B with
# each token alone, treats the response's probabilities as coordinates, and finds that their local dimension matches
# the embedding's {term}`base dimension`. This page repeats each figure, then asks whether the match holds token by
# token.
#
# The page ran with these parameters:

# %% tags=["parameters"]
model = "EleutherAI/pythia-70m"
sample = 1000  # how many tokens to probe; None probes all
token = " }"  # for Figure 3
prefix = ""  # text to put before each token
seed = 0
again = False  # True probes even if the book has a record of these settings

# %% tags=["set-up"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.metrics import euclidean_distances

import tokengeo as tg
from tokengeo_book.page import begin, say, show
from tokengeo_book.studies import steps, whole
from tokengeo_book.tokens import named, whole_vocabulary

begin()

# %% [markdown]
# ## Algorithm 1
#
# `tg.probe` runs the steps that [an earlier chapter](../probing/algorithm) wrote out: clear the context, give the model
# one token, and let it write $m = 30$ more. **Option 1** keeps the top $\ell = 3$ probabilities at each position, 90
# numbers in all. **Option 2** averages the whole distribution over the positions. **Option 3** keeps the whole first
# distribution. The paper estimates these probabilities by repeating each query. We read them exactly along the greedy
# response, and compare the two ways further down. The symbols are those of [the table of notation](../notation).
#
# `whole.section_4` reads all three options in one pass over the tokens, and keeps what the figures need. A whole
# vocabulary takes up to an hour on two cores, so where the book has a record of such a run, it returns that.
#
# The paper allows any fixed prefix. This study adds nothing to what a tokenizer puts first, but DistilGPT2 gets
# its start token, without which its responses all begin alike. We chose that after a whole run with no prefix, in which
# none of Figures 2 to 5 agreed.

# %%
cloud = tg.load(model)
words = whole_vocabulary(cloud)
run = whole.section_4(model, sample, token, seed, again=again, prefix=prefix)
sizes = {"option": [1, 2, 3], "tokens": run["probed"], "coordinates": run["widths"]}
show(pd.DataFrame(sizes))

# %% tags=["remove-input"]
from tokengeo_book import published
from tokengeo_book.conclusions import prompting
from tokengeo_book.page import keep
from tokengeo_book.page.words import number, origin, plain
from tokengeo_book.plots import charts, curves, panels
from tokengeo_book.scorecard.verdicts import illustrate, judge
from tokengeo_book.studies import prompts
from tokengeo_book.studies._criteria import probing as criteria
from tokengeo_book.tokens import seeded_sample

illustrate(
    "probing Algorithm 1",
    f"All three options, on {run['probed']:,} of {len(cloud.points):,} tokens"
    f"{', in a recorded run' * run['recorded']}. That it runs does not show that it works.",
    model,
)
say(origin(run, "make whole-probe"))
if run["recorded"]:
    say(prompting.check(whole.probed_again(model, run)))
asked = seeded_sample(cloud.token_ids, 200, seed)
alone = prompts.same_opening(model, asked) if prefix else None
say(prompting.openings(prompts.same_opening(model, asked, prefix), alone))
say(
    f"{plain(published.title(model))} is **a stand-in** for the paper's Llemma7B,",
    "so a difference below does not refute the paper.",
    when=published.alias(model) != "llemma7b",
)
say(
    "**This is also a much thinner trial than the paper's**, which probes every token. The embedding is cut to that",
    "seeded sample, so a token's neighbours here are far from it, and small families of tokens are lost.",
    "`-p sample None` takes every token.",
    when=run["probed"] < len(cloud.points),
)

# %% [markdown]
# ## Three dimensions for each token
#
# Each token now has two curves of volume against radius, one among the true points of the {term}`embedding` and one
# among the probed points, and we take three slopes from them.
#
# In the paper, a curve in the embedding has a *vertical step*, where the count climbs at almost one radius. The slope
# up to the step's top is the {term}`fiber dimension`, and the slope beyond it is the *base* dimension. Small models
# have such a step too. It is where the ball reaches [a clump of barely trained tokens](../limits/hubs) at the centre,
# so we put its top at the {term}`rank` where the radius is 1% past the median distance to that clump, and never before
# rank 50. The paper gives no ranks. We fit the fiber from rank 10 to the top, and the base from there to four times
# that rank. We set that rule from the embeddings, when we already knew Pythia-70m's median probed dimension and before
# we had probed DistilGPT2's vocabulary. Figure 4 shows how much hangs on it. In this study, *the clump* is every token
# under 60% as far from the mean as the median token. For the book's two stand-ins, that count is within a tenth of
# the one that `tg.hubs` gives.
#
# The *probed* dimension is one slope under Option 1, since the paper finds no corner in the probed curves. It runs from
# rank 10 to four times the size of the clump, or to 199 if that is more.
#
# Why should the probed dimension match the base's? The theorem does not say so. A faithful copy would show the fiber
# dimension at small radii, as the embedding does. The paper *finds* only the base's, and reads that as the model's
# ignoring the fiber, which it takes for noise. What is copied is then the base alone, and that is also why the
# theorem's $d$ is taken from the base below.

# %%
dimension = whole.dimensions(run)
first, last = run["ranks"][0], run["ranks"][1] - 1
print(
    f"The clump has {dimension.in_clump.sum()} tokens. Probed ranks: {first} to {last}."
)
quartiles = dimension[["step", "fiber", "base", "probed"]].quantile([0.25, 0.5, 0.75])
show(
    quartiles.rename(columns={"step": "top of the step"}).reset_index(names="quantile")
)

# %% tags=["remove-input"]
say(
    "With no clump, these curves have no such step, and the two names are just labels for an inner and an outer slope.",
    when=dimension.in_clump.sum() < run["ranks"][0],
)

# %% [markdown]
# Each figure below has two {term}`controls <control>`, of which its box repeats only the first. *Scrambled
# coordinates*, each shuffled among the tokens, belong to no token and must not pass; if they do, a pass by the real
# ones shows nothing, and is inconclusive. *The embedding as the probe* is a perfect recovery, and must pass; if it does
# not, a miss says nothing about prompting, and is inconclusive too. The criteria are our reading of the paper's words,
# set after a first run. [What the paper reports](what-the-paper-reports) has its findings in one table.
#
# ## Theorem 1: is the response long enough?
#
# [The theorem](probing-theorem) needs the $m\ell$ readings to be more than twice the dimension $d$ of a
# {term}`manifold` that contains the tokens.
# The condition is sufficient, not necessary: a shorter response may still work.
#
# > **The paper's claim.** Option 1's 30 response tokens meet the condition.
# >
# > **Criterion.** They meet it with $d$ as twice the median base dimension. The paper doubles the dimension of its
# > largest piece, so this is lenient.
# >
# > **Control.** A response of one token must not pass.

# %% tags=["remove-input"]
d, shape = 2 * dimension.base.median(), (cloud.points.shape[1], run["context"])
bound = tg.probing_bound(d, 30, 3, *shape)
show(
    pd.DataFrame(
        [{"d": d, "ℓ": 3, "m": 30, "least m": bound.min_m, "holds": bound.holds}]
    )
)
judge("probing Theorem 1, its condition", criteria.condition(d, *shape), model)

# %% [markdown]
# ## Figure 2: the three options
#
# > **The paper's claim.** Take 100 tokens whose base dimension is under 5, and 100 at random. Every option gives the
# > first group the lower dimensions.
# >
# > **Criterion.** Draw one token from each group. Under each option, the chance that the low one has the lower probed
# > dimension (the {term}`AUC`) is above one half, with the whole of its 95% interval. If there are not 100 tokens under
# > 5, we plot the lowest 100, and the result is inconclusive.
# >
# > **Control.** Scrambled coordinates must not pass.

# %% tags=["remove-input"]
slopes = whole.by_option(run)
charts.boxes(slopes)
plt.show()

# %% [markdown]
# *Figure 2 of the probing paper, on this model.* Local dimensions of the two groups; each box spans the middle half of
# its tokens. The groups were chosen to differ in the embedding, on the left. An option recovers that difference if its
# box for the low tokens also sits below its box for the random ones.

# %% tags=["remove-input"]
groups = whole.groups(run)
judge("probing Figure 2", criteria.groups_told_apart(dimension, slopes, groups), model)
say(prompting.without_the_clump(dimension, slopes))

# %% [markdown]
# ## Figure 3: one token's two curves
#
# The two spaces have different units, so each radius is divided by that of the token's tenth neighbour. That moves a
# curve sideways and leaves its slope alone.
#
# > **The paper's claim.** The embedding's curve has a wall, where the count climbs at almost one radius, and then a
# > gentler slope, which the probed curve matches.
# >
# > **Criterion.** The probed slope is within a factor of 2 of the base slope, for this token and for most others.
# >
# > **Control.** Scrambled coordinates must not pass.

# %% tags=["remove-input"]
example, (ax,) = run["example"], panels()
for name, radii in whole.curves(run).items():
    curves.curve(ax, radii / radii[10], label=name)
curves.mark_ranks(
    ax,
    dimension.step[example],
    steps.SPAN * dimension.step[example],
    "the base's ranks",
)
ax.set(title=f"The token {words.shown([example])[0]}", xlabel="radius / tenth radius")
plt.show()

# %% [markdown]
# *Figure 3 of the probing paper, on this model.* One token's curve in the embedding and among the probed points, made
# to meet at rank 10. If prompting recovers the base dimension, the probed curve runs parallel to the
# embedding's within the shaded ranks.

# %% tags=["remove-input"]
judge("probing Figure 3", criteria.curves_match(dimension, example), model)

# %% [markdown]
# ## Figure 4: all the dimensions
#
# > **The paper's claim.** The probed histogram lies on the base histogram, which for Llemma7B is near 10.
# >
# > **Criterion.** Their medians are within a factor of 2.
# >
# > **Control.** Scrambled coordinates must not pass.

# %% tags=["remove-input"]
charts.dimension_histograms(
    {name: dimension[name] for name in ("fiber", "base", "probed")}
)
plt.show()

# %% [markdown]
# *Figure 4 of the probing paper, on this model.* The three dimensions of every probed token, on a logarithmic axis. In
# the paper the probed histogram covers the base one, and the fiber histogram lies far to the right of both.

# %% tags=["remove-input"]
trial = criteria.histograms_match(dimension)
judge("probing Figure 4", trial, model)
say(prompting.histograms(dimension), when=trial.passed)
say(
    "Scrambled coordinates meet this criterion, so on this model even a match would show nothing.",
    when=trial.control.passed,
)
bases = steps.base_by_span(
    cloud.select(dimension.index).points, np.flatnonzero(dimension.in_clump), seed
)
say(prompting.spans(dimension.probed.median(), bases))

# %% [markdown]
# A dimension that belongs to the tokens should not depend on how long we let the model write, once the readings are
# enough. Here is the median for 1,000 tokens when only the first $m$ positions are kept.

# %% tags=["remove-input"]
lengths = pd.DataFrame(run["lengths"])
show(lengths)
say(prompting.levelling(lengths))

# %% [markdown]
# ## Figure 5: isolated tokens
#
# A slope under 1 means that doubling the radius does not even double the count. The ball is then growing through almost
# empty space, so the paper calls such a token *isolated*.
#
# > **The paper's claim.** Tokens whose dimension is under 1 have a lower probed dimension than the others, in the
# > fiber and in the base alike.
# >
# > **Criterion.** There are two groups of isolated tokens, one by each dimension. Draw one token from a group and one
# > from outside it. The chance that the isolated one has the lower probed dimension is above one half, with the whole
# > of its 95% interval. That must hold for both. A group of fewer than 20 tokens is not judged, so the result is then
# > inconclusive at best, and we plot the lowest 20 in its place.
# >
# > **Control.** Scrambled coordinates must not pass.

# %% tags=["remove-input"]
lowest = {
    name: dimension[name].nsmallest(max(20, (dimension[name] < 1).sum())).index
    for name in ("fiber", "base")
}
isolation = prompts.by_isolation(dimension.probed, lowest)
charts.boxes(isolation)
plt.show()

# %% [markdown]
# *Figure 5 of the probing paper, on this model.* The probed dimension of the tokens that are most isolated in the
# embedding, beside that of all the others. In the paper the isolated tokens' box is the lower one in both pairs.

# %% tags=["remove-input"]
judge("probing Figure 5", criteria.isolated_are_lower(dimension), model)
say(prompting.isolated(dimension))

# %% [markdown]
# ## Table 1: what the model wrote
#
# The paper notes that responses to one token can be coherent, and that the odd ones may point to
# {term}`glitch tokens <glitch token>` {cite:p}`land2024fishing`. First Figure 3's token, and a few at random.

# %%
show(named(pd.DataFrame(run["responses"]), words))

# %% tags=["remove-input"]
illustrate(
    "probing Table 1",
    "Responses to single tokens. Whether they are coherent is for the reader to judge.",
    model,
)

# %% [markdown]
# Then the oddest: the four whose coordinates are nearest to another probed token's, and the four that are farthest
# from any. They are candidates, not confirmed glitches. We mask any e-mail address that the model recites.

# %%
odd = pd.DataFrame(run["oddest"])
show(named(odd, words))
print(f"In the central clump: {dimension.in_clump[odd.token_id].sum()} of {len(odd)}")

# %% [markdown]
# ## Sampling in place of reading
#
# A model that gives only text cannot be read as above. Step 5 of Algorithm 1 then repeats each query, and counts how
# often each token comes back. `tg.probe(..., repeats=)` simulates that, by drawing from the model's distribution. How
# many repeats does it take? We try 20 tokens.

# %% tags=["remove-input"]
errors = pd.DataFrame(run["settling"])
charts.lines(errors, "repeats", "error", "position")
plt.show()

# %% [markdown]
# *Figure.* The root-mean-square gap between the counted frequencies and the probabilities along the greedy response, at
# the first two positions. Sampling error alone would halve each time that the repeats are multiplied by four, and a
# line that levels off shows a gap that no number of repeats will close.

# %% tags=["remove-input"]
first, second = (
    rows.error.iloc[0] / rows.error.iloc[-1] for _, rows in errors.groupby("position")
)
say(
    f"With 64 times the repeats, the error is divided by {number(first)} at the first position",
    f"and by {number(second)} at the second. Sampling noise alone would be divided by about 8,",
    "and the fewest repeats add an error of their own, since no frequency can be under 1 in 4 unless it is 0.",
    "The second need not go to zero, because sampling",
    "averages over every first token while the greedy reading follows one. They are different measurements.",
)

# %% [markdown]
# ## Token by token
#
# Two histograms can match while no single token does. The paper leaves this check to future work. *Overlap* is the
# share of a token's ten nearest neighbours that both spaces agree on. {term}`Spearman's ρ` compares their local
# dimensions: it is 1 if the two spaces put the tokens in the same order of dimension, and 0 if the orders are
# unrelated. Each comes with a 95% interval.
#
# The table ends with two controls. One shuffles the responses among the tokens. The other ignores them, and gives every
# token the same guess: the ten tokens that are most often neighbours in the embedding. The 2% of tokens nearest the
# mean are left out. In many dimensions the centre is nearer to a point than most other points are, so they are
# everybody's neighbours. The dimensions here are one slope over ranks 10 to 199, in both spaces.

# %%
agreement = pd.DataFrame(run["table"])
show(agreement)

# %% tags=["remove-input"]
first = agreement.set_index("measurement").loc["Option 1"]
say(
    f"Under Option 1 the spaces agree on {first.overlap:.1%} of the neighbours, against",
    f"{10 / run['compared']:.2%} by chance, and ρ is {first['ρ']:.2f}.",
    f"The same guess for every token finds {agreement.overlap.iloc[-1]:.1%} without any probing.",
)
say(
    "So can we see the token space without opening the model?",
    prompting.token_by_token(agreement),
    "[A later chapter](../probing/measurements) looks for a measurement that does better.",
)
keep("option 1", table=agreement, probed=run["probed"], recorded=run["recorded"])

# %% [markdown]
# ## Exercises
#
# **1.** Work out the three base dimensions that are quoted under Figure 4. For 100 random tokens, fit from the top of
# the step to 2, 4 and 10 times that rank. `steps.slopes_at(distances, central, span)` gives one token's step, fiber and
# base, where `central` holds the rows of the clump.

# %% tags=["solution"]
points, central = (
    cloud.select(dimension.index).points,
    np.flatnonzero(dimension.in_clump),
)
rows = np.random.default_rng(seed).choice(len(points), 100, replace=False)
distances = euclidean_distances(points[rows], points)
for span in (2, 4, 10):
    base = np.median([steps.slopes_at(each, central, span)[2] for each in distances])
    say(
        f"Out to {span} times the step's rank, the median base dimension is {base:.1f}."
    )
say(
    "If these differ, the curve beyond the step is no straight line. A match with the",
    "probed dimension then holds for one choice of ranks, and not for the embedding.",
)

# %% [markdown]
# **2.** The paper's claim is about histograms. Does a token with a high base dimension also have a high probed one?
# Take Spearman's ρ between the two, with the clump and without it.

# %% tags=["solution"]
for name, rows in {
    "With": dimension,
    "Without": dimension[~dimension.in_clump],
}.items():
    say(f"{name} the clump, ρ is {rows.base.corr(rows.probed, 'spearman'):.2f}.")
say("Only a ρ near 1 would let us read one token's base dimension from its response.")

# %% [markdown]
# **3.** With a pencil. A smooth embedding keeps the slope at very small radii, but a sample never reaches those.
# Suppose that at some token the probe turns each true distance $r$ into $r^2$, out to the last rank that we fit. What
# happens to the token's ten nearest neighbours, and to its dimension? What if it turns $r$ into $100\,r$?
#
# ```{admonition} Solution
# :class: dropdown
# Both maps keep the order of the distances, so the neighbours and the overlap are untouched. The $k$-th neighbour of a
# point of dimension $d$ has $\log k = d \log r + \text{constant}$. With $r^2$ in place of $r$ the logarithms of the
# radii double, and the slope becomes $d / 2$. With $100\,r$ they only move sideways, and the slope stays $d$. So a
# probe can get every neighbour right and the dimension wrong, and the shuffled control in the last table has a
# plausible dimension with next to no neighbour right. That is why the page checks both.
# ```
