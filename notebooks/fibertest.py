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
# # The test
#
# Is this model's token embedding a manifold, or at least a fiber bundle? Section 3 of the manifold paper answers
# no to the first for four models, and no to the second for three. This page runs [its test](../ideas/test) on one
# token, then on all of them, and rebuilds the model's part of Tables 1 and 2 and Figure 6.

# %% tags=["parameters"]
model = "gpt2"  # an alias, a hub name, a model folder or a file of points
alpha = 1e-3
precision = (
    None  # "stored", "bfloat16" or "float16"; None rounds a model's weights to bfloat16
)
ranks = (10, 200)
window = 10
max_strata = 3
tokens = ["$", "#", "¢"]  # for Figure 6: texts, spellings or ids

# %% tags=["set-up"]
import numpy as np

import tokengeo as tg
from tokengeo import published
from tokengeo.plots import curves, panels
from tokengeo.report.page import (
    begin,
    code,
    keep,
    listed,
    number,
    plain,
    say,
    show,
    verdict,
)
from tokengeo.studies import manifold
from tokengeo.vocabulary import Vocabulary

begin()

# %%
settings = {"ranks": listed(ranks), "window": window, "max_strata": max_strata}
result = tg.fibertest(model, alpha=alpha, precision=precision, **settings)
summary = result.summary
cloud = tg.load(model, summary["precision"])  # the very points that were tested
words = Vocabulary.of(cloud)
say(
    f"**{plain(published.title(model))}** is {published.role(model)}.",
    f"It has {summary['points']:,} points in {summary['latent_dimension']:,} dimensions,",
    f"used here at {summary['precision']} precision",
    f"(revision {(summary['revision'] or 'none')[:10]}, tokengeo {summary['version']}).",
)

# %% [markdown]
# ## One token
#
# Take the token with the least p-value. On the left, count the tokens within each radius: the slope of that curve
# is a dimension. In the middle are the slopes from one rank to the next. The detector slides two windows along
# them, and on the right is the p-value of their difference. The first dip under the threshold is a boundary.

# %%
row = int(result.tokens.p_manifold.argmin())
curves.detector(result, row)

# %%
strata = result.strata[result.strata.token_id == row]
show(strata.drop(columns="token_id"))
say(
    f"The token is {code(words.texts[row])}.",
    f"From the smallest radius outward, its slopes are {', '.join(map(number, strata.dimension))}.",
    "A manifold allows one slope, and a fiber bundle allows slopes that fall.",
    "Each row's p-value belongs to the boundary that ends it, and is then adjusted for the number of tests.",
)

# %% [markdown]
# ## Table 1: all tokens

# %%
show(published.table1_beside(summary))
printed = published.table1_row(model)
say(
    f"Holm's correction runs over {summary['holm_family']}.",
    f"At α = {alpha:g}, {summary['manifold_rejects']:,} strata reject the manifold hypothesis,",
    f"in {summary['manifold_tokens']:,} tokens.",
    "The paper prints each p-value as a bound, rounded up to one digit." if printed else "",
)
say(
    f"The three counts of rejections {'equal' if published.counts_agree(summary) else 'differ from'} the",
    "published ones.",
    "The dimension quartiles agree too."
    if published.quartiles_agree(summary)
    else "**The dimension quartiles differ from the published ones.** Ours are those of the first and the second "
    "stratum. The paper does not say how it pooled the strata, and we have not tuned ours toward its figures.",
    when=printed,
)
say(
    f"**The median fiber dimension, {number(summary['fiber_median'])}, is more than the whole space has.**",
    f"No shape can do that. It comes from a clump: {len(manifold.clump(cloud)):,} tokens lie close to the centre,",
    "where they are nearly the same distance from any other token. The count then jumps while the radius stands",
    "still, and the slope explodes. [The chapter on hubs](../limits/hubs) follows this up.",
    when=(summary["fiber_median"] or 0) > summary["latent_dimension"],
)

# %% [markdown]
# ## Table 2: where the slope rises
#
# These tokens reject the fiber bundle hypothesis as well. "Fiber" means that the rise ends the first stratum, and
# "base" the second. The mark ␣ is a space, so a token that begins with it starts a word.

# %%
violations = manifold.bundle_violations(result, words)
table2 = published.table2_beside(model, violations)
show(table2)
say(
    f"{table2.get('agrees', np.zeros(0)).sum()} of these {len(table2)} rows agree with the paper in token, stratum",
    "and p-value, once ours is rounded up to one digit as the paper's is.",
    when=printed and len(table2),
)

# %% [markdown]
# ## Figure 6: whole curves
#
# The tables look at the nearest tokens only. Figure 6 follows a few curves out to the whole vocabulary. In the
# paper, for GPT-2, `$` and `#` show slope changes that a fiber bundle allows, and `¢` shows one that it does not.

# %%
ids, absent = words.find(tokens)
whole = manifold.whole_curves(cloud, ids or [row])
changes = manifold.slope_changes(whole, result)
curves.marked_curves(whole, changes, words)

# %% tags=["remove-input"]
show(words.named(changes))
rising = [words.texts[token] for token in changes[changes.rises].token_id.unique()]
say(f"No token matches {code(*map(str, absent))}.", when=absent)
say(
    f"The slope rises somewhere for {code(*rising)}."
    if rising
    else "No slope rises on these curves.",
    "These p-values are raw. A curve this long has thousands of windows, so a small change may be chance.",
)
say(
    f"Two tokens could be the paper's ¢. Typing it gives the whole character, {code('¢')}.",
    r"The vocabulary also spells the lone byte `\xa2` that way. Both are shown.",
    when="¢" in listed(tokens) and len(words.find("¢")[0]) == 2,
)

# %%
verdict(
    "manifold Figure 6",
    {words.labels[token] for token in changes[changes.rises].token_id} == {"¢"},
    f"The slope rises for {', '.join(map(words.shown, changes[changes.rises].token_id.unique())) or 'none'}"
    f" among {', '.join(map(words.shown, whole))}. In the paper it rises for ¢ alone.",
)
keep(
    "fibertest",
    summary=summary,
    violations=violations,
    rejected=list(words.named(result.tokens.query("rejects_manifold")).token),
    texts=words.texts,
)

# %% [markdown]
# ## Exercises
#
# **1.** How many strata does a token have? Count the tokens with one, two and three.

# %% tags=["solution"]
counts = result.strata.groupby("token_id").size().value_counts().sort_index()
show(counts.rename_axis("strata").reset_index(name="tokens"))
say(
    f"{1 - counts.get(1, 0) / counts.sum():.0%} of the tokens have a boundary, yet few reject.",
    "A boundary needs a raw p under α / 3, while a rejection must survive Holm's correction as well.",
)

# %% [markdown]
# **2.** Draw the curve of a token with a typical fiber dimension beside that of the token with the lowest. Where
# does each reach its tenth neighbour?

# %% tags=["solution"]
ranked = result.tokens.fiber_dimension.dropna().sort_values().index
(ax,) = panels()
for name, at in {"typical": ranked[len(ranked) // 2], "lowest": ranked[0]}.items():
    curves.curve(ax, result.radii[at], label=f"{name}: {words.shown(at)}")
say("A low slope means that the radius must grow a long way to take in a few more tokens.")
