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
#
# The page ran with these parameters:

# %% tags=["parameters"]
model = "gpt2"  # an alias, a hub name, a folder or a file
alpha = 1e-3
precision = None  # "stored", "bfloat16" or "float16"; None rounds weights to bfloat16
ranks = (10, 200)
window = 10
max_strata = 3
tokens = ["$", "#", "¢"]  # for Figure 6: texts, spellings or ids

# %% tags=["set-up"]
import matplotlib.pyplot as plt

import tokengeo as tg
from tokengeo import published
from tokengeo.plots import curves, panels
from tokengeo.report.page import begin, code, listed, number, say, show
from tokengeo.studies import manifold
from tokengeo.vocabulary import Vocabulary

begin()

# %%
settings = {"ranks": listed(ranks), "window": window, "max_strata": max_strata}
result = tg.fibertest(model, alpha=alpha, precision=precision, **settings)
summary = result.summary
cloud = tg.load(model, summary["precision"])  # the very points that were tested
words = Vocabulary.of(cloud)
print(f"{summary['points']:,} points in {summary['latent_dimension']:,} dimensions")

# %% tags=["remove-input"]
from tokengeo.report._verdicts import illustrate
from tokengeo.report._words import counted, joined
from tokengeo.report.page import keep, plain
from tokengeo.studies._criteria import atlas, tables

say(
    f"**{plain(published.title(model))}** is {published.role(model)}.",
    f"It is used here at {summary['precision']} precision",
    f"(revision {(summary['revision'] or 'none')[:10]}, tokengeo {summary['version']}).",
)

# %% [markdown]
# ## One token
#
# Take the token with the least p-value. On the left, count the tokens within each radius: the slope of that curve
# is a dimension. In the middle are the slopes from one {term}`rank` to the next. The detector slides two windows along
# them, and on the right is the p-value of their difference. The first dip under the threshold is a {term}`boundary`,
# and the search starts afresh from there. The figure shows the search that found this token's strongest boundary.

# %%
row = int(result.tokens.p_manifold.argmin())
curves.detector(result, row)
plt.show()
strata = result.strata[result.strata.token_id == row]
show(strata.drop(columns="token_id"))

# %% tags=["remove-input"]
say(
    f"The token is {code(words.texts[row])}.",
    f"From the smallest radius outward, its slopes are {joined(map(number, strata.dimension))}.",
    "The manifold hypothesis allows one slope, and a fiber bundle allows slopes that fall.",
    "Each row's p-value belongs to the boundary that ends it, and is then adjusted for the number of tests.",
)

# %% [markdown]
# ## Table 1: all tokens

# %%
show(published.table1_beside(summary))

# %% tags=["remove-input"]
printed = published.table1_row(model)
say(
    f"Holm's correction runs over {summary['holm_family']}.",
    f"At α = {alpha:g}, {summary['manifold_rejects']:,} strata reject the manifold hypothesis,",
    f"in {counted(summary['manifold_tokens'], 'token')}.",
    "The table counts strata, as the paper does, and a token can have more than one that rejects.",
    "The paper prints each p-value as a bound, rounded up to one digit."
    if printed
    else "",
)
say(
    f"The three counts of rejections {'equal' if published.counts_agree(summary) else 'differ from'} the",
    "published ones.",
    "The dimension quartiles agree too."
    if published.quartiles_agree(summary)
    else "**The dimension quartiles differ from the published ones.** Ours are those of the first and the second "
    "stratum. The paper does not say how it pooled the strata, and we have not tuned ours toward its figures.",
    "[The chapter on the tables](../manifold/tables) has the controls.",
    when=printed,
)
clump = manifold.clump(cloud)
say(
    f"**The median fiber dimension, {number(summary['fiber_median'])}, is more than the whole space has.**",
    "No shape can have such a dimension. The slope explodes where the count jumps while the radius stands still.",
    f"A clump does that, and here {counted(len(clump), 'token')} lie close to the centre,"
    " at nearly the same distance from any other token."
    if len(clump) > 1
    else "",
    "[The chapter on hubs](../limits/hubs) follows this up.",
    when=(summary["fiber_median"] or 0) > summary["latent_dimension"],
)

# %% [markdown]
# ## Table 2: where the slope rises
#
# These tokens reject the {term}`fiber bundle` hypothesis as well. "Fiber" means that the rise ends the first
# {term}`stratum`, and "base" the second. The mark ␣ is a space, so a token that begins with it starts a word.

# %%
violations = manifold.bundle_violations(result, words)
table2 = published.table2_beside(model, violations)
show(table2, name="table-2")

# %% tags=["remove-input"]
if printed and len(table2):
    say(
        f"{table2.agrees.sum()} of these {len(table2)} rows agree with the paper in token, stratum",
        "and p-value, once ours is rounded up to one digit as the paper's is.",
    )
keep(
    "fibertest",
    summary=summary,
    violations=violations,
    control=tables.control_run(cloud, result, words) if printed else None,
    rejected=list(words.named(result.tokens.query("rejects_manifold")).token),
    texts=words.texts,
)

# %% [markdown]
# ## Figure 6: whole curves
#
# The tables look at the nearest tokens only. Figure 6 follows a few curves out to the whole vocabulary. In the
# paper, for GPT-2, `$` and `#` show slope changes that a fiber bundle allows, and `¢` shows a rise, which it does not
# allow. The paper offers this as an illustration, and says that the rise is not significant. A curve this long has
# thousands of windows, so we also count how often the same search finds a rise anywhere.

# %%
ids, absent = words.find(tokens)
whole = manifold.whole_curves(cloud, ids or [row])
changes = manifold.slope_changes(whole, result)
curves.marked_curves(whole, changes, words)
plt.show()

# %% tags=["remove-input"]
rising = changes.token_id[changes.rises.astype(bool)].unique()
in_model, on_sphere = atlas.rises_at_random(cloud, result)
illustrate(
    "manifold Figure 6",
    f"The slope rises on {len(rising)} of these {counted(len(whole), 'curve')}. The same search finds a rise at "
    f"{in_model} of 100 random tokens, and at {on_sphere} of 100 points of a plain sphere, which has none to find.",
    model,
)
say(f"No token matches {code(*map(str, absent))}.", when=absent)
say(
    f"Two tokens could be the paper's ¢. Typing it gives the whole character, {code('¢')}.",
    r"The vocabulary also spells the lone byte `\xa2` that way. Both are shown.",
    when="¢" in listed(tokens) and len(words.find("¢")[0]) == 2,
)
show(words.named(changes))

# %% [markdown]
# ## Exercises
#
# **1.** How many strata does a token have? Count the tokens with one, two and three.

# %% tags=["solution"]
counts = result.strata.groupby("token_id").size().value_counts().sort_index()
show(counts.rename_axis("strata").reset_index(name="tokens"))
bent = 1 - counts.get(1, 0) / counts.sum()
say(
    f"{bent:.0%} of the tokens have a boundary,",
    f"and {summary['manifold_tokens']:,} of {summary['tokens']:,} reject.",
    "A boundary needs a raw p under α / 3,",
    "while a rejection must survive Holm's correction as well.",
)

# %% [markdown]
# **2.** Draw the curve of a token with a typical fiber dimension beside that of the token with the lowest. Where
# does each reach its tenth neighbour?

# %% tags=["solution"]
ranked = result.tokens.fiber_dimension.dropna().sort_values().index
chosen = {"typical": ranked[len(ranked) // 2], "lowest": ranked[0]}
(ax,) = panels()
for name, at in chosen.items():
    curves.curve(ax, result.radii[at], label=f"{name}: {words.shown(at)}")
plt.show()
for name, at in chosen.items():
    say(
        f"The {name} one, {code(words.texts[at])}, reaches its tenth neighbour",
        f"at radius {number(result.radii[at, 10])},",
        f"and its last at {number(result.radii[at, -1])}.",
    )
say("A low slope means that the radius must grow a long way to take in a few more.")
