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
# # Do singular tokens unsettle the model?
#
# The manifold paper's abstract expects a prompt with a rejected token to give more variable output, in proportion
# to the token's {term}`base dimension`. Its Section 4 leaves the experiment to future work. Here is one.
#
# The page ran with these parameters:

# %% tags=["parameters"]
model = "gpt2"
full = False  # the full study is still shown if it has a record
seed = 0
again = False  # True prompts the model even if the book has a record of that

# %% tags=["set-up"]
import matplotlib.pyplot as plt
import numpy as np

import tokengeo as tg
from tokengeo_book.page import begin, code, say, show
from tokengeo_book.plots import charts
from tokengeo_book.studies import behaviour
from tokengeo_book.tokens import whole_vocabulary

begin()

# %% [markdown]
# ## The design
#
# It was fixed before any outcome was computed, except that the calibrated method now has its default settings. At first
# we rounded its weights, and removed the 100 most frequent neighbours. Its tokens then came out steadier than their
# controls on two of the three measures, so that difference hangs on the settings.
#
# Tokens
# : Those that the paper's method rejects, and those that the calibrated method rejects without the
#   {term}`hubs <hub>`. The model runs in float32.
#
# Controls
# : For each, a {term}`control`: a token that is neither rejected nor a hub, alike in whether it starts a word,
#   and nearest in frequency rank and norm. The id stands for the frequency rank, as byte-pair merges are
#   numbered in order.
#
# Prompts
# : Three fixed openings, each followed by the token.
#
# Measures
# : *Swap* is how far the next-token distribution moves when the token is replaced by its nearest neighbour that is
#   no hub. *Nudge* is how far it moves when the embedding is pushed by 5% of the median norm, in four random
#   directions. Both are Jensen–Shannon divergences, in bits. *Variety* is the chance that two sampled continuations
#   differ at a position.
#
# Analysis
# : The mean difference within pairs, in standard deviations of that difference, with a 95% bootstrap interval and
#   a two-sided permutation test. {term}`Holm's correction` runs over the six tests. The paper expects positive
#   effects.
#
# One rule came later, after we had seen the intervals. An effect that is not clear is read as *much the same* if its
# whole interval lies within 0.2 standard deviations of zero, and otherwise as *inconclusive*.

# %%
cloud = tg.load(model)
run = behaviour.study(cloud, full, seed, again)
pairs, measured = run["pairs"], run["measured"]
for name, (cases, _) in pairs.items():
    print(f"{name} method: {len(cases)} pairs")
print(f"{run['samples']} continuations of {run['length']} tokens for each prompt")

# %% tags=["remove-input"]
from tokengeo_book import published
from tokengeo_book.conclusions.singularities import unsteadiness
from tokengeo_book.page import keep
from tokengeo_book.page.words import joined, origin, plain

say(
    f"The model is {plain(published.title(model))}.",
    "This is the full study, with the settings of `full = True`."
    if run["full"]
    else "This is the reduced study; `make book FULL=1` takes more tokens and longer samples.",
    origin(run),
)

# %% [markdown]
# ## The effects

# %%
effects = behaviour.effects(measured, pairs, seed)
show(effects.drop(columns="p").round({"effect": 2, "low": 2, "high": 2}))

# %% tags=["remove-input"]
charts.intervals(
    effects.method + ": " + effects.measure,
    effects[["effect", "low", "high"]],
    "rejected minus control, in standard deviations",
)
plt.show()

# %% [markdown]
# *Figure.* The table's effects, each with its 95% interval. The paper expects them to lie to the right of the grey line
# at zero. An interval that crosses the line leaves the sign of the effect open.

# %% tags=["remove-input"]
if len(effects):
    say(unsteadiness(effects))
    by_luck = ((effects.low > 0) | (effects.high < 0)) & (
        effects["p after Holm"] >= 0.05
    )
    say(
        "The intervals are not corrected for the number of comparisons, so one can miss zero and still not be clear.",
        when=by_luck.any(),
    )
    variety = effects.controls[effects.measure == "variety"].mean()
    say(
        f"Variety is already {variety:.2f} for the controls and cannot exceed 1, so it has little room to rise.",
        when=variety > 0.9,
    )
keep("behaviour", effects=effects)

# %% [markdown]
# ## The trend with base dimension
#
# Over all measured tokens that have a base dimension under the paper's method, cases and controls together:

# %%
trends = behaviour.trends(measured, measured.base, seed)
show(trends)

# %% tags=["remove-input"]
rising, falling = trends.measure[trends.low > 0], trends.measure[trends.high < 0]
say(
    f"The interval of Spearman's ρ lies above zero for {joined(rising) or 'no measure'},",
    f"and below it for {joined(falling) or 'no measure'}. The paper expects it above.",
    "These intervals are not corrected for one another.",
)
keep("trends", trends=trends)

# %% [markdown]
# This is one small model and three prompts, and the tokens were matched rather than assigned. Anything else that
# rejected tokens have in common could make an effect, or hide one.
#
# ## Exercises
#
# **1.** Is the matching good? List a few pairs, and compare the norms.

# %% tags=["solution"]
words, norms = whole_vocabulary(cloud), np.linalg.norm(cloud.points, axis=1)
for name, (ids, controls) in pairs.items():
    examples = [
        f"{code(words.texts[case])} with {code(words.texts[control])}"
        for case, control in zip(ids[:4], controls)
    ]
    say(
        f"For the {name} method: {'; '.join(examples)}.",
        f"The mean norms are {norms[ids].mean():.2f} and {norms[controls].mean():.2f}.",
    )

# %% [markdown]
# **2.** A swap moves a token farther when its nearest neighbour is far away. How much of *swap* is just that?

# %% tags=["solution"]
everyone = measured.index.to_numpy()
swapped = behaviour.nearest_but(cloud, everyone, run["hubs"])
gap = np.linalg.norm(cloud.points[everyone] - cloud.points[swapped], axis=1)
rho = np.corrcoef(measured.swap.rank(), gap.argsort().argsort())[0, 1]
say(
    f"Its rank correlation with the length of the swap is {rho:.2f}.",
    "The nudge has one length for all.",
)

# %% [markdown]
# **3.** With a pencil: an effect is a mean difference in units of its standard deviation, so over $j$ pairs its
# standard error is about $1 / \sqrt{j}$. How wide is a 95% interval from 80 pairs? How many pairs does it take before
# an effect of exactly zero is read as *much the same*?
#
# ```{admonition} Solution
# :class: dropdown
# The interval reaches about $1.96 / \sqrt{80} = 0.22$ to each side. To lie within 0.2 of zero it needs
# $1.96 / \sqrt{j} < 0.2$, or at least 97 pairs, and more if the estimate is not exactly zero. So a study of 80 pairs
# can find a large effect, but can hardly ever show that there is none.
# ```
