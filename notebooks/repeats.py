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
# # How many repeats?
#
# **Counting first tokens (Option 3) brings a planted circle back with 1,000 to 4,000 repeats. For Option 1, which the
# paper uses most, no number that we could afford was enough.** We tried up to 128 repeats of its 30-token response, and
# 4,096 of a 3-token one. Option 2 needs 4,096 on responses of two or three tokens. With 32 repeats, Option 1 gives real
# tokens a dimension of 16, and counting noise alone gives 20. All this is on Pythia-70m, a small {term}`stand-in`; the
# paper does not say how many repeats it took.
#
# [Algorithm 1](../probing/algorithm) sees only what a model writes. It repeats each query, and takes the frequencies
# of tokens for their probabilities. A frequency has an error, which halves only when the repeats are multiplied by
# four. So the question is when that error falls below the gaps between points.
#
# The page ran with these parameters:

# %% tags=["parameters"]
model = "EleutherAI/pythia-70m"
token = " river"  # the circle is planted around it
most_repeats = 65_536
again = False  # True samples for half an hour, instead of showing the record

# %% tags=["set-up"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from tokengeo_book.page import begin, say, show
from tokengeo_book.studies import sampled_loop

begin()

# %% [markdown]
# ## The design
#
# We fixed it before the run. As in [the last chapter](../probing/planted), we overwrite some rows of the
# {term}`embedding` with a circle, here of 24 points, and probe those rows. Its radius is 0.35, 0.7 or 1.4 times a
# typical token's distance from the mean.
#
# To judge the copy, take the least distance between two points that were a third of a turn or more apart. Divide it by
# the longest step between two that were next to each other. Call that the *margin*. Above 1, the steps join up into a
# ring before any chord can cross it, so the copy has a loop.


# %%
def margin(points):
    count = len(points)
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    steps = [distances[at, at - 1] for at in range(count)]
    places = np.arange(count)
    apart = abs(places[:, None] - places)
    far = np.minimum(apart, count - apart) >= count / 3
    found = distances[far].min() / max(steps)
    assert np.isclose(found, sampled_loop.margin(distances))
    return found


angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
circle = np.column_stack([np.cos(angles), np.sin(angles)])
print(f"a circle: {margin(circle):.1f}; half of it: {margin(circle[:12]):.1f}")

# %% [markdown]
# There are two {term}`controls <control>`. Half of the circle is an open arc, and must stay under 1. And we run
# everything with a second seed, in another plane and with other draws. The loop is *back* if both seeds' circles are
# above 1, and neither arc is.
#
# ## Where the loop comes back

# %% tags=["remove-input"]
from tokengeo_book.page import guard
from tokengeo_book.page.words import origin
from tokengeo_book.plots import _implants

run = sampled_loop.trial(model, token, most_repeats, again)
cells = sampled_loop.came_back(pd.DataFrame(run["cells"]))
_implants.margins(cells)
plt.show()

# %% [markdown]
# *Figure.* The worse seed's margin, for each number of repeats and length of response. Blue cells are those where the
# loop is back, and blank ones were too costly. Option 3 is Option 2 on a response of one token.

# %% tags=["remove-input"]
say(
    origin(run, "make records"),
    f"The sampling took {run['seconds'] / 60:.0f} minutes.",
    "The largest margin of any arc is {:.2f}.".format(cells["arc's margin"].max()),
)

# %% [markdown]
# Noise is not the only obstacle. The largest circle fails even with 65,536 repeats, and so does Option 1 on a single
# position. Going from 4,096 repeats to that many hardly helps, so there the map itself stretches some steps too far for
# 24 points to follow. The margin is a strict test: above 1 it proves a loop, and below 1 it does not rule one out.
#
# ## The dimension of noise
#
# The paper checks its copy by its local dimension. A circle's is 1. But copies of a *single* point have a dimension
# too, since each gets other counts, and those errors point in many directions. Here are both, for the middle circle.

# %% tags=["remove-input"]
middle = cells[
    (cells.radius == 0.7) & cells.m.isin([1, 3, 30]) & (cells.repeats != 128)
]
show(middle[["option", "m", "repeats", "dimension", "noise's dimension"]].round(1))

# %% [markdown]
# *Table.* Slopes over ranks 2 to 8, for the probed circle and for 24 copies of one of its points. With 32 repeats of
# 30 tokens, the circle's dimension comes out as 15 or 26. Option 2 needs thousands to bring it under 2.
#
# ## On real tokens
#
# [Pythia-70m's page](model-pages) repeats the paper's figures on 1,100 tokens, with 32 repeats, and 4,096 for
# Option 3.
#
# - **Options 2 and 3 do see which tokens have a low dimension,** as the paper's Figure 2 says. They rank such a token
#   under a random one 74% and 71% of the time. Option 1 does so 55% of the time, which could be chance.
# - **Option 1's dimension is no measure of the tokens.** Its median is 16, where scrambled coordinates give 16.5, noise
#   alone 20, and the embedding 54. Our greedy shortcut gives 12. Among all its tokens the embedding has 25, and
#   scrambled coordinates are as near to that as the real ones.
# - **Glitch tokens show by their sameness, and not by their oddness.** We added 50 that the model cannot repeat. Under
#   Option 3 such a token is nearer to another than an ordinary token is 91% of the time, and under Option 1 58%. Their
#   coordinates are closer to the typical ones than most tokens' are.

# %% tags=["remove-input"]
from tokengeo_book.records import on_record
from tokengeo_book.studies import section4

if run["recorded"]:
    guard(sampled_loop.is_reproduced(run), "The record is stale. Run make records.")
if most_repeats == 65_536 and (real := on_record("section-4", model=model)):
    back, scores = cells[cells.back], section4.scores(real)
    fewest = back.groupby(["m", "radius"]).repeats.min().to_dict()
    glitch = section4.glitch_table(real).set_index("space")
    options = [f"counted, Option {option}" for option in (1, 2, 3)]
    spaces = [section4.COUNTED, section4.SCRAMBLED, section4.NOISE, "embedding"]
    medians = scores["median"][[*spaces, section4.GREEDY]]
    nearer = glitch["nearer to another token"][options[::2]]
    written = {
        "the options that work": set(back.option) == {2},
        "the repeats needed": fewest
        == {(1, 0.35): 4096, (1, 0.7): 1024, (2, 0.7): 4096, (3, 0.7): 4096},
        "Figure 2": np.allclose(scores.AUC[options], [0.55, 0.74, 0.71], atol=0.02),
        "the medians": np.allclose(medians, [16, 16.5, 20, 54, 12], rtol=0.05),
        "the glitch tokens": np.allclose(nearer, [0.58, 0.91], atol=0.02),
        "the outliers": (glitch["farther from the median"][options] < 0.4).all(),
    }
    for subject, holds in written.items():
        guard(holds or token != " river", f"Rewrite what this page says of {subject}.")

# %% [markdown]
# ## Exercises
#
# **1.** Two tokens differ in one probability, which is 0.10 for one and 0.11 for the other. About how many repeats does
# it take for that gap to be twice the standard error of the difference between their frequencies?
#
# ```{admonition} Solution
# :class: dropdown
# Each frequency has a variance of about $0.1 \times 0.9 / R$, so the difference has a standard error of
# $\sqrt{0.18 / R}$. That is 0.005 at $R = 7{,}200$. Option 1 has 90 such errors, and most of its positions come so late
# in the response that the token hardly moves them. They add noise and little else.
# ```
#
# **2.** Add independent noise to each of the circle's points, in 1,000 more coordinates. What happens to its margin as
# the noise grows, and why does it tend to 1 and not to 0?

# %% tags=["solution"]
noise = np.random.default_rng(0).normal(size=(24, 1000))
for size in (0.01, 0.1, 1):
    print(f"noise of {size}: {margin(np.hstack([circle, size * noise])):.2f}")
say(
    "In many dimensions, noise adds nearly the same amount to every squared distance.",
    "So all distances become alike, and chance puts the margin a little under 1.",
)
