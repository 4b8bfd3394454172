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
# # Its tokens, by prompting
#
# Can we see a model's token space without opening the model? Section 4 of the probing paper prompts Llemma7B with
# each token alone, treats the response's probabilities as coordinates, and finds that their local dimension matches
# the embedding's base dimension. This page repeats each figure, then asks whether the match holds token by token.

# %% tags=["parameters"]
model = "EleutherAI/pythia-70m"
sample = 1000  # how many tokens to probe; None probes all
token = " }"  # for Figure 3
seed = 0

# %% tags=["set-up"]
import numpy as np
import pandas as pd

import tokengeo as tg
from tokengeo import published
from tokengeo.cloud import draw
from tokengeo.plots import charts, curves, diagrams, panels
from tokengeo.report.page import begin, code, keep, number, plain, say, show, verdict
from tokengeo.sources.hub import locate
from tokengeo.sources.models import load_config
from tokengeo.studies import manifold, prompts, recovery
from tokengeo.vocabulary import Vocabulary

begin()

# %% [markdown]
# ## Algorithm 1
#
# Clear the context, give the model one token, and let it write 30 more. **Option 1** keeps the top three
# probabilities at each position: 90 numbers. **Option 2** averages the whole distribution over the positions.
# **Option 3** keeps the whole first distribution. The paper estimates these probabilities by repeating each query.
# We read them exactly along the greedy response, and compare the two ways further down.
#
# This is our drawing of the paper's Figure 1.

# %%
diagrams.probing()
verdict("probing Figure 1", None, "Our own diagram of what this run does.")

# %%
cloud = tg.load(model)
words = Vocabulary.of(cloud)
example = words.find_one(token)
ids = np.union1d(draw(cloud.token_ids, sample, seed), [example])
runs = {f"Option {option}": tg.probe(model, option, ids) for option in (1, 2, 3)}
embedding, probed = cloud.select(ids), runs["Option 1"]

# %%
clump = np.intersect1d(manifold.clump(cloud), ids)
ranks = prompts.ranks_past(len(clump))
dimension = prompts.dimensions(embedding, probed, ranks)
say(
    f"We probed {len(ids):,} of {plain(published.title(model))}'s {len(cloud.points):,} tokens.",
    "It is **a stand-in** for the paper's Llemma7B, so a difference below does not refute the paper."
    if published.alias(model) != "llemma7b"
    else "",
    "The embedding is cut to the same seeded sample; `make book FULL=1` takes every token."
    if sample
    else "",
)
say(
    f"Slopes use ranks {ranks[0]} to {ranks[1] - 1}, well past a clump of {len(clump)} untrained tokens.",
    "The embedding's *fiber* dimension is its first stratum's slope, and its *base* dimension here is the slope over",
    "the outer half of the ranks. The *probed* dimension is one slope over all the ranks, under Option 1.",
)
verdict(
    "probing Algorithm 1",
    np.isfinite(probed.points).all(),
    f"All three options, on {len(ids):,} tokens.",
)

# %% [markdown]
# ## Theorem 1: is the response long enough?
#
# [The theorem](../probing/theory) needs more than twice as many readings as the dimension *d* of a manifold that
# contains the tokens. The paper doubles its largest stratum dimension. We double the median base
# dimension, which is a more lenient check.

# %%
config = load_config(locate(model)).get_text_config()
d = 2 * dimension.base.median()
bound = tg.probing_bound(
    d, m=30, ell=3, latent=config.hidden_size, context=config.max_position_embeddings
)
about = f"With d = {d:.0f}, Option 1 needs m ≥ {bound.min_m}, which 30 {'meets' if bound.holds else 'misses'}."
say(about, "The condition is sufficient, not necessary: a shorter response may still work.")
verdict("probing Theorem 1", bound.holds, about)

# %% [markdown]
# ## Figure 2: the three options
#
# The paper compares 100 random tokens with 100 whose base dimension is under 5, and finds that every option tells
# the two groups apart.

# %%
low, enough = prompts.under(dimension.base, threshold=5, count=100, seed=seed)
groups = {"100 random tokens": draw(ids, 100, seed), "100 of low dimension": low}
slopes = prompts.by_option(dimension.base, runs, groups, ranks)
charts.boxes(slopes)

# %% tags=["remove-input"]
medians = slopes.pivot_table("dimension", "source", "group", aggfunc="median", sort=False)
lower = [name for name in runs if prompts.told_apart(slopes[slopes.source == name])]
about = f"The low group is clearly lower under {', '.join(lower) or 'none of the options'}."
say("Fewer than 100 tokens are under 5 here, so we took the lowest 100.", when=not enough)
show(medians.reset_index())
say(
    "The table gives medians.",
    about,
    "“Clearly” is p < 0.01 in a one-sided Mann–Whitney test.",
)
verdict("probing Figure 2", len(lower) == 3, about)

# %% [markdown]
# ## Figure 3: one token's two curves
#
# In the paper the embedding's curve has a vertical step and then a gentler slope, which the probed curve matches.
# The two spaces have different units, so compare slopes and not positions.

# %%
(row,) = probed.rows_of([example])
for ax, (name, points) in zip(
    panels(2, sharey=True), {"embedding": embedding, "Option 1": probed}.items()
):
    curves.curve_at(ax, points.points, row)
    ax.set(title=f"{words.shown(example)} in the {name} space")

# %% tags=["remove-input"]
base, found = dimension.base[example], dimension.probed[example]
about = f"The base slope is {number(base)}, and the probed slope {number(found)}."
say(f"The token is {code(words.texts[example])}.", about)
verdict("probing Figure 3", 0.5 < found / base < 2, about)

# %% [markdown]
# ## Figure 4: all the dimensions
#
# The paper finds that the probed histogram lies on the base histogram, near 10, and far from the fiber's.

# %%
charts.dimension_histograms(dict(dimension.items()))
middle = dimension.median()
about = f"Median dimensions: probed {number(middle.probed)}, base {number(middle.base)}, fiber {number(middle.fiber)}."
say(about)
say(
    "The fiber dimension is the lower here, unlike the paper's. In a sample the clump is used up by about the first",
    "rank that we fit, so the first stratum sees the gap after the clump and not the step within it.",
    when=middle.fiber < middle.base and sample,
)
verdict("probing Figure 4", 0.5 < middle.probed / middle.base < 2, about)

# %% [markdown]
# ## Figure 5: isolated tokens
#
# The paper calls a token isolated if its dimension is under 1, and finds that probing gives such tokens a lower
# dimension too. On a sample, which groups pass here and in Figure 2 can change with the sample, so try another
# `seed` or `sample` before you lean on either.

# %%
chosen = {
    name: prompts.under(dimension[name], threshold=1, count=20, seed=seed)
    for name in ("fiber", "base")
}
isolation = prompts.by_isolation(
    dimension.probed, {name: members for name, (members, _) in chosen.items()}
)
charts.boxes(isolation)

# %% tags=["remove-input"]
short = [name for name, (_, enough) in chosen.items() if not enough]
say(
    f"Fewer than 20 tokens are under 1 in {' or '.join(short)} dimension, so we took the lowest 20.",
    when=short,
)
lower = [name for name, rows in isolation.groupby("source") if prompts.told_apart(rows)]
about = f"The probed dimension is clearly lower for the tokens {' and '.join(lower) or 'of neither group'}."
say(about)
verdict("probing Figure 5", len(lower) == 2, about)

# %% [markdown]
# ## Table 1: what the model wrote
#
# The paper notes that responses to one token can be coherent, and that the odd ones may point to *glitch tokens*,
# which training barely touched {cite:p}`land2024fishing`. First a few at random.

# %%
show(words.named(prompts.responses(probed, [example, *draw(ids, 4, seed + 1)])))

# %% [markdown]
# Then the oddest, by their distance to the nearest other probed token. They are candidates, not confirmed glitches.

# %%
odd = prompts.oddest(probed)
show(words.named(odd))
about = f"Of {len(odd)} glitch-token candidates, {odd.token_id.isin(clump).sum()} are in the untrained clump."
say(about)
verdict("probing Table 1", any(probed.texts), about)

# %% [markdown]
# ## Step 5, by sampling
#
# Above, the probabilities were read along the greedy response. A model that gives only text must be sampled
# instead. `repeats=` simulates that, by drawing from the model's distribution.
# The lines show how far the frequencies are from the greedy reading.

# %%
errors = prompts.settling(model, draw(ids, 5, seed), repeats=(8, 32, 128, 512), seed=seed)
charts.lines(errors, "repeats", "error", "position")
say(
    "At the first position the error falls about as one over the square root of the repeats.",
    "At the second it levels off, because sampling averages over every first token while the greedy reading follows",
    "one. The two readings of step 5 are different measurements.",
)

# %% [markdown]
# ## Token by token
#
# Two histograms can match while no single token does. The paper leaves this check to future work. *Overlap* is the
# share of a token's ten nearest neighbours that both spaces agree on, and ρ is the rank correlation of their local
# dimensions; each comes with a 95% interval. The shortest 2% of the vectors are left out, as they are everybody's
# neighbours. In a whole-vocabulary run, Options 2 and 3 are too large to compare in full and are left out.

# %%
kept = np.intersect1d(ids, recovery.trained(cloud))
measured = {
    name: run.select(kept).points
    for name, run in runs.items()
    if run is probed or len(ids) <= 8192
}
agreement = recovery.compare(cloud.select(kept).points, measured, seed)
show(agreement)
first = agreement.set_index("measurement").loc["Option 1"]
say(
    f"Under Option 1 the spaces agree on {first.overlap:.1%} of the neighbours, against",
    f"{10 / len(kept):.2%} by chance, and ρ is {first['ρ']:.2f}.",
    "The last row names the embedding's ten most frequent neighbours for every token.",
    "[The next chapter](../probing/measurements) looks for a measurement that does better.",
)
keep("recovery", overlap=first.overlap, rho=first["ρ"], tokens=len(kept))

# %% [markdown]
# ## Exercises
#
# **1.** Does the probed histogram need the tokens at all? Shuffle each response position among the tokens, which
# leaves coordinates that belong to no token, and take the median dimension again.

# %% tags=["solution"]
rng = np.random.default_rng(seed)
scrambled = np.hstack(
    [rng.permutation(position) for position in np.hsplit(probed.points, 30)]
)
after = prompts.slope_at_each(scrambled, ranks)
say(
    f"The median is {np.nanmedian(after):.1f}, against {middle.probed:.1f} before.",
    "A plausible number comes out even so, which is why a histogram alone is weak evidence.",
)

# %% [markdown]
# **2.** How does the probed dimension depend on the response's length? Keep only the first *m* positions.

# %% tags=["solution"]
lengths = [1, 3, 10, 30]
found = [
    np.nanmedian(prompts.slope_at_each(probed.points[:, : 3 * m], ranks)) for m in lengths
]
show(pd.DataFrame({"m": lengths, "median dimension": found}))
say(
    "If the map were an embedding and the sample dense, the dimension would stop growing once m met the bound."
)
