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
# # The test
#
# Could these points be a sample of a {term}`manifold`, or at least of a {term}`fiber bundle`? For the token embeddings
# of four models, Section 3 of the manifold paper answers no to the first, and for three of them no to the second. This
# page runs [its test](../ideas/test), or the {term}`calibrated test`, and sets out the result as the paper does in
# its Tables 1 and 2 and Figure 6. Either asks whether a token's count of neighbours follows one power of the radius.
#
# The page ran with these parameters:

# %% tags=["parameters"]
model = "gpt2"  # an alias, a hub name, a folder or a file
method = "paper"  # or "calibrated"
alpha = 1e-3
precision = None  # "stored", "bfloat16" or "float16"; None lets the method choose
ranks = None  # such as (10, 200); None lets the method choose
window = 10
max_strata = 3
metric = "euclidean"  # or "cosine"
exclude = []  # "hubs", or the ids or texts of tokens to remove
keep_hubs = False  # True leaves the clump in, as the paper's method does anyway
sample = None  # test only this many tokens, against all the others
seed = 0
tokens = None  # for Figure 6: texts, spellings or ids

# The options of tg.load. None leaves each at its default.
revision = None
embedding = None  # "input" or "output"
layer = None  # take hidden states, with text (a file's path) and device
text = None
device = None
key = None  # which array of a file
labels = None  # a file of lines, or a key, that names the rows
label_column = None  # this one and the rest are for a table
drop_columns = None
whole_numbers = None
header = None
sep = None
decimal = None
skip_rows = None
encoding = None
encoding_errors = None

# %% tags=["set-up"]
import matplotlib.pyplot as plt

import tokengeo as tg
from tokengeo_book import published
from tokengeo_book.page import LOAD_OPTIONS, begin, code, listed, number, say, show
from tokengeo_book.plots import curves, panels
from tokengeo_book.studies import manifold
from tokengeo_book.tokens import named, whole_vocabulary

begin()
options = {name: globals()[name] for name in LOAD_OPTIONS}
options["drop_columns"] = None if drop_columns is None else listed(drop_columns)
settings = {
    "precision": precision,
    "ranks": None if ranks is None else listed(ranks),
    "window": window,
    "max_strata": max_strata,
    "metric": metric,
    "exclude": exclude if exclude == "hubs" else listed(exclude),
    "keep_hubs": keep_hubs,
    "sample": sample,
    "seed": seed,
}

# %%
stored = tg.load(model, **options)
result = tg.fibertest(stored, method, alpha, **settings)
summary = result.summary
cloud = stored.rounded(summary["precision"])  # the very points that were tested
words = whole_vocabulary(cloud)
print(f"{summary['points']:,} points in {summary['latent_dimension']:,} dimensions")

# %% tags=["remove-input"]
from tokengeo_book.page import keep, plain
from tokengeo_book.page.words import counted, joined
from tokengeo_book.scorecard.verdicts import illustrate
from tokengeo_book.studies._criteria import atlas, tables

is_vocabulary = summary["kind"].endswith("embedding")
departures = [
    name
    for name, as_in_paper in {
        "method": method == "paper",
        "alpha": alpha == 1e-3,
        "precision": summary["precision"] == "bfloat16" or not is_vocabulary,
        "ranks": summary["ranks"] == [10, 200],
        "window": window == 10,
        "max_strata": max_strata == 3,
        "metric": metric == "euclidean",
        "exclude": not summary["exclude"],
        "sample": summary["tokens"] == summary["points"],
        "revision": revision is None,
        "embedding": embedding != "output",
        "layer": layer is None,
    }.items()
    if not as_in_paper
]
printed = None if departures else published.table1_row(model)
say(
    f"**{plain(published.title(model))}** is {published.role(model)}.",
    f"It is used here at {summary['precision']} precision",
    f"(revision {(summary['revision'] or 'none')[:10]}, tokengeo {summary['version']}).",
    "" if is_vocabulary else "Below, a *token* is any one of its points.",
    f"The test leaves out {counted(len(summary['exclude']), 'token')}, even as neighbours."
    if summary["exclude"]
    else "",
)
for use, columns in summary.get("columns", {}).items():
    names = [str(name) for name in listed(columns) if name is not None]
    say(
        f"Columns, {use.replace('_', ' ')}: {code(*names[:8])}{', …' * (len(names) > 8)}",
        when=names,
    )
say(
    f"**This run is not at the paper's settings:** it differs in {joined(f'`{name}`' for name in departures)}.",
    "So it is not compared with the published tables.",
    when=departures and published.alias(model),
)

# %% [markdown]
# ## One token
#
# Take the token with the least p-value, and count the tokens within each radius of it. The slope of that curve, on
# logarithmic axes, is a dimension. A {term}`rank` at which the slope changes is a {term}`boundary`, and the boundaries
# cut the curve into {term}`strata <stratum>`.

# %% tags=["remove-input"]
say(
    {
        "paper": "The paper's detector slides two windows along the local slopes, and compares them by a t-test. "
        "The first position with a p-value under the threshold is a boundary, and the search starts afresh from there.",
        "calibrated": "The calibrated detector compares the gaps between radii in two adjacent windows, of several "
        "widths. It keeps the strongest rise and the strongest fall of the slope, if their p-values are under α.",
    }[method]
)

# %%
token = int(result.tokens.token_id[result.tokens.p_manifold.idxmin()])
curves.detector(result, token=token)
plt.show()
strata = result.strata[result.strata.token_id == token]
show(strata.drop(columns="token_id"))

# %% [markdown]
# *Figure.* On the left is the token's curve, with a colour for each stratum. In the middle is what the detector
# compares, and on the right its p-value at each position. A dip under the red threshold is evidence of a boundary.

# %% tags=["remove-input"]
say(
    f"The token is {code(words.texts[token])}, with the id {token}.",
    f"From the smallest radius outward, its slopes are {joined(map(number, strata.dimension))}.",
    "The manifold hypothesis allows one slope, and a fiber bundle allows slopes that fall.",
    "Each row's p-value belongs to the boundary that ends it, and is then adjusted for the number of tests.",
)

# %% [markdown]
# ## Table 1: all tokens
#
# Each p-value is adjusted by {term}`Holm's correction`. The quartiles are those of the {term}`fiber dimension`, which
# is the first stratum's slope, and of the {term}`base dimension`, which is the second's.

# %% tags=["remove-input"]
table1 = published.table1_beside(summary)
show(table1 if printed else table1.drop(columns="published", errors="ignore"))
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
clump = set(summary["hubs"]) - set(summary["exclude"])
say(
    f"**The median fiber dimension, {number(summary['fiber_median'])}, is more than the whole space has.**",
    "No shape can have such a dimension. The slope explodes where the count jumps while the radius stands still.",
    f"A clump does that, and here {counted(len(clump), 'token')} lie close to the centre,"
    " at nearly the same distance from any other token."
    if len(clump) > 1
    else "",
    "[The chapter on hubs](../limits/hubs) follows this up.",
    when=(summary["fiber_median"] or 0) > summary["latent_dimension"] + 1,
)
say(
    f"This run leaves in {counted(len(clump), 'hub')}. [Hubs](../limits/hubs) are among the neighbours of very many",
    "other tokens, and bend their curves. The default answer, below, leaves them out.",
    when=clump,
)

# %% [markdown]
# ## Table 2: where the slope rises
#
# These tokens reject the fiber bundle hypothesis as well. "Fiber" means that the rise ends the first stratum, and
# "base" the second. The mark ␣ is a space, so a token that begins with it starts a word.

# %% tags=["remove-input"]
violations = manifold.bundle_violations(result, words)
table2 = published.table2_beside(model, violations) if printed else violations
show(table2, name="table-2")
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
    rejected=list(named(result.tokens.query("rejects_manifold"), words).token),
    texts=list(words.texts),
)

# %% [markdown]
# ## The default answer
#
# The paper's method rejects even a plain sphere now and then, and one clump of {term}`hubs <hub>` can decide its
# verdicts. So with no options, `tg.fibertest` and the commands use the {term}`calibrated test` on the stored values,
# without that clump. Here is that answer beside this page's.

# %%
try:
    default = tg.fibertest(stored, metric=metric, sample=sample, seed=seed)
    show(manifold.side_by_side({"this page": result, "the default": default}))
except ValueError as refusal:  # as for too few points
    print(refusal)

# %% [markdown]
# ## Figure 6: whole curves
#
# The tables look at the nearest tokens only. The paper's Figure 6 follows a few curves out to the farthest token, and
# marks the changes of slope. A curve this long has thousands of windows, so we also count how often the same search
# finds a rise anywhere.

# %% tags=["remove-input"]
in_the_paper = ["$", "#", "¢"] if is_vocabulary and tokens is None else []
asked = in_the_paper if tokens is None else listed(tokens)
found_for = {name: manifold.every_reading(name, words) for name in asked}
ids = [token for found in found_for.values() for token in found]
absent = [name for name, found in found_for.items() if not found]
say(
    f"The paper shows three tokens of GPT-2. There, {code('$')} and {code('#')} have changes of slope that a fiber",
    f"bundle allows, and {code('¢')} has a rise, which it does not allow.",
    "The paper offers this as an illustration, and says that the rise is not significant.",
    when=in_the_paper,
)
say(f"No token matches {code(*map(str, absent))}.", when=absent)
say(
    "This section uses the paper's detector, Euclidean distance and all the points, whatever the tables above use.",
    when={"method", "metric", "exclude"} & {*departures},
)
whole = manifold.whole_curves(cloud, ids or [token])
changes = manifold.slope_changes(whole, result)
curves.marked_curves(whole, changes, words)
plt.show()

# %% [markdown]
# *Figure 6 of the manifold paper, for these points.* Each panel follows one token's count to the last rank. A red
# triangle marks a rise of the slope, which no fiber bundle allows, and a blue one marks a fall.

# %% tags=["remove-input"]
rising = changes.token_id[changes.rises.astype(bool)].unique()
tried = min(100, len(cloud.points))
in_model, on_sphere = atlas.rises_at_random(cloud, result, tried)
found = (
    f"The slope rises on {len(rising)} of {counted(len(whole), 'curve')}. The same search finds a rise at {in_model} "
    f"of {tried} random tokens, and at {on_sphere} of {tried} points of a plain sphere, which has none to find."
)
if departures:
    say(found)
else:
    illustrate("manifold Figure 6", found, model)
say(
    f"Two tokens could be the paper's ¢. Typing it gives the whole character, {code('¢')}.",
    r"The vocabulary also spells the lone byte `\xa2` that way. Both are shown.",
    when=len(found_for.get("¢", [])) == 2,
)
show(named(changes, words))

# %% [markdown]
# ## Exercises
#
# **1.** How many strata does a token have? Count the tokens with one, two and three.

# %% tags=["solution"]
counts = result.strata.groupby("token_id").size().value_counts().sort_index()
show(counts.rename_axis("strata").reset_index(name="tokens"))
bent = 1 - counts.get(1, 0) / counts.sum()
threshold = f"α / {max_strata}" if method == "paper" else "α"
say(
    f"{bent:.0%} of the tokens have a boundary,",
    f"and {summary['manifold_tokens']:,} of {summary['tokens']:,} reject.",
    f"A boundary needs a raw p under {threshold},",
    "while a rejection must survive Holm's correction as well.",
)

# %% [markdown]
# **2.** Draw the curve of a token with a typical fiber dimension beside that of the token with the lowest. Where
# does each reach its tenth neighbour?

# %% tags=["solution"]
ranked = result.tokens.fiber_dimension.dropna().sort_values().index
rows = {"typical": ranked[len(ranked) // 2], "lowest": ranked[0]}
(ax,) = panels()
for name, row in rows.items():
    (shown,) = words.shown([result.tokens.token_id[row]])
    curves.curve(ax, result.radii[row], label=f"{name}: {shown}")
plt.show()
for name, row in rows.items():
    say(
        f"The {name} one reaches its tenth neighbour",
        f"at radius {number(result.radii[row, 10])},",
        f"and its last at {number(result.radii[row, -1])}.",
    )
say("A low slope means that the radius must grow a long way to take in a few more.")

# %% [markdown]
# *Figure.* The two curves on the same axes. The steeper a curve, the narrower the range of radii that holds all of the
# token's neighbours.
#
# **3.** With a pencil: the least raw p-value of a run is $10^{-7}$, and $\alpha = 0.001$. Does it reject if Holm's
# correction runs over 100,000 tests? And if `sample` leaves 1,000 tests, this one among them? Is the second answer
# cheating?
#
# ```{admonition} Solution
# :class: dropdown
# The least p-value is multiplied by the number of tests. That gives 0.01, which does not reject, and then 0.0001, which
# does. It is not cheating, if the sample was drawn before any result was seen: 1,000 tests give luck a hundredth as
# many chances. The price is that 99% of the tokens are never tested. It would be cheating to look at all the p-values
# first, and then correct over the best thousand.
# ```
