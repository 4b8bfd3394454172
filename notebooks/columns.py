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
# # Columns, not rows
#
# Picture a table with a row for each prompt and a column for each token, which holds the log-probability that the token
# comes next. Algorithm 1 gives a token the *row* of its own prompt, which has been through every layer of the model.
# This chapter gives it its *column* instead, which has been through none. That gives the whole vocabulary coordinates
# from a few thousand prompts. We measure how many neighbours they keep, and then ask whether the manifold tests say the
# same of them as of the weights.
#
# The idea is not in either of our papers. It is from {cite:t}`carlini2024stealing` and {cite:t}`finlayson2024logits`,
# who used it to measure closed models. It has two conditions. It needs **every log-probability**, where Option 1 needs
# three. And it recovers the **output embedding**, the table with which the model scores its next token. That is the
# input {term}`embedding` only where the two are *tied*, as they are in GPT-2, and are not in Pythia or in Llemma7B.
#
# The page ran with these parameters:

# %% tags=["parameters"]
model = "gpt2"
prompts = 2048
again = False  # True runs the long trials, instead of showing their records
seed = 0

# %% tags=["set-up"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from transformers import AutoModelForCausalLM

import tokengeo as tg
from tokengeo_book.page import begin, say, show
from tokengeo_book.studies import column_trials

begin()

# %% [markdown]
# ## Why it works
#
# After prompt $i$ the model holds a hidden state $z_i$ of $D$ coordinates, where $D$ is the latent dimension. It scores
# token $j$ by the product of that state with the token's output vector $u_j$:
#
# $$
# \log P_{ij} = z_i \cdot u_j - c_i,
# $$
#
# where $c_i$ makes the row's probabilities add up to 1. Subtracting each row's mean removes $c_i$. Subtracting each
# column's mean too leaves $(z_i - \bar z) \cdot (u_j - \bar u)$, a product of two matrices that are each only $D$ wide.
# So however large the table is, it has at most $D$ independent directions, and column $j$ is a linear function of
# $u_j$, the same function for every $j$. With more than $D$ prompts that function is one-to-one, and so copies the
# tokens' shape.
#
# The *singular value decomposition* finds those directions. It gives each a *singular value*, which is how much the
# table varies along it. Here it is by hand, for a little more than $D$ prompts, of one random token each, and for the
# columns of twice as many random tokens.

# %%
truth = tg.load(model, embedding="output")  # for its width, and to check against
count = truth.points.shape[1] + 250
network = AutoModelForCausalLM.from_pretrained(
    truth.provenance["model"], dtype=torch.float32
)
rng = np.random.default_rng(seed)
queries = rng.permutation(truth.token_ids)[:count, None]
tokens = rng.permutation(truth.token_ids)[: 2 * count]
with torch.no_grad():
    log_p = network(torch.tensor(queries)).logits[:, -1].log_softmax(dim=1)

table = log_p[:, tokens].numpy().astype(float)
table -= table.mean(axis=1, keepdims=True)
table -= table.mean(axis=0)
_, values, directions = np.linalg.svd(table, full_matrices=False)
width = 1 + (values[:-10] / values[1:-9]).argmax()  # the steepest drop
print(f"The singular values drop after {width}, and D is {truth.points.shape[1]}.")

# %% [markdown]
# `tg.probe_columns` does the same for every token, with prompts of two tokens, which give more varied states. If it is
# right, our coordinates are a linear function of its own, and so are the true vectors. We check both by least squares.
# The {term}`control` gives its coordinates to the wrong tokens. (With so many coordinates to fit, even that explains a
# part.)


# %%
def unexplained(given, wanted):
    given, wanted = given - given.mean(axis=0), wanted - wanted.mean(axis=0)
    fitted = given @ np.linalg.lstsq(given.astype(float), wanted)[0]
    return ((wanted - fitted) ** 2).sum() / (wanted**2).sum()


found = tg.probe_columns(model, prompts, seed=seed)
given, ours = found.points[tokens], directions[:width].T * values[:width]
assert unexplained(given, ours) < 1e-4
print(f"{len(found.points):,} tokens, in {found.points.shape[1]} coordinates")
for name, points in {"recovered": given, "control": rng.permutation(given)}.items():
    share = unexplained(points, truth.points[tokens])
    print(f"{name}: {share:.2%} of the true vectors' variance is unexplained")

# %% tags=["remove-input"]
from tokengeo_book.plots import _columns

_columns.spectrum(found.singular_values, truth.points.shape[1])
plt.show()

# %% [markdown]
# *Figure.* The singular values of the whole table, largest first. They fall off a cliff at the latent dimension, onto a
# floor that is only the rounding of float32. The width found can be a little under $D$: the model's last normalisation
# can remove one direction, and shrink a few others to almost nothing.
#
# ## From a linear map to neighbours
#
# The shape is copied exactly, but a linear map still changes who is nearest to whom, and the table cannot tell us the
# map: any stretch of the $u_j$ can be undone by a squeeze of the $z_i$. So we guess it, in two steps. Each direction
# gets a spread of its singular value to some `power`; at 0 all directions count equally. Then we `stretch` one more
# direction, that of a token's mean log-probability, because models spread their tokens widely from frequent to rare.
#
# The score is the *overlap*: the share of a token's ten nearest neighbours in the output embedding that are among its
# ten nearest here. Both are found in the **whole vocabulary**, less the 2% of tokens nearest the mean, which are
# [everybody's neighbours](../limits/hubs).

# %% tags=["remove-input"]
from tokengeo_book import published
from tokengeo_book.conclusions import prompting
from tokengeo_book.page import keep, plain
from tokengeo_book.page.words import origin

choice = column_trials.weightings(
    column_trials.MODELS[0], column_trials.PROMPTS, seed, again=again
)
grid = pd.DataFrame(choice["table"]).pivot_table("overlap", "power", "stretch")
say(
    f"Here it is for {column_trials.ASKED:,} tokens of SmolLM2-135M, on which we chose the defaults,",
    "`power=0.25` and `stretch=6`.",
    origin(choice),
)
show(grid.add_prefix("stretch ").reset_index(), percent="stretch")

# %% [markdown]
# ## Other models
#
# The next table scores every token of each model, with those defaults and 2,048 prompts. The controls are the recovered
# points shuffled among the tokens, and one guess for every token, the ten that are most often neighbours.
#
# We did not get here in one try. A first rule, chosen on Pythia-70m, found 60% for a sample of GPT-2's tokens, and 51%
# for one of SmolLM2-135M's. We then developed the present one on SmolLM2-135M and Pythia-70m, and fixed it before
# scoring the rest. So GPT-2 is held out from the choice, but has been scored twice. DistilGPT2 and SmolLM2-360M are
# new, though each has a relative in the table, and GPT-Neo is the only stranger.

# %% tags=["remove-input"]
across = column_trials.across(
    column_trials.MODELS, column_trials.PROMPTS, seed, again=again
)
scores = pd.DataFrame(across["table"])
shown = prompting.models_table(scores)
show(shown, percent="overlap|shuffled|same ten|ellipsoid")
(here,) = column_trials.overlaps(truth, [found.points], seed)
say(
    origin(across),
    f"As a check, this build scored {column_trials.ASKED:,} random tokens of {plain(published.title(model))}",
    f"against the whole vocabulary, and found {here:.1%}.",
)
say(prompting.across(scores))

# %% [markdown]
# Could more prompts do better? The last normalisation puts every hidden state on one ellipsoid, and fitting it would
# settle the map, all but one unknown factor for each coordinate {cite:p}`carlini2024stealing`. An ellipsoid in $D$
# dimensions has about $D^2 / 2$ coefficients, so that takes some 300,000 prompts for GPT-2. We have not sent them. The
# column *ellipsoid* is what a perfect fit would score, worked out from the weights for a sample of the tokens. Where
# those factors are very uneven, it is no better than our guess. With our own prompts, a robust fit of the ellipsoid
# gained a point on Pythia-70m and nothing on SmolLM2-135M, so we left it out.
#
# (joining-the-papers)=
# ## Joining the two papers
#
# The probing paper's aim is to carry the geometry over to models whose weights are hidden. So, does the manifold
# paper's test say the same of the recovered space as of the true one? This is the comparison, for [our calibrated
# test](../limits/calibrated), with each space finding its own {term}`hubs <hub>`:
#
# ```python
# weights = tg.fibertest("gpt2")
# prompted = tg.fibertest(tg.probe_columns("gpt2"))
# print(tg.compare(weights, prompted))
# ```

# %% tags=["remove-input"]
joined = column_trials.manifold_tests(model, prompts, seed, again=again)
_columns.dimensions(pd.DataFrame(joined["dimensions"]))
plt.show()

# %% [markdown]
# *Figure.* The local dimension of 1,000 random tokens, as one slope over {term}`ranks <rank>` 10 to 199 without the
# hubs. A token on the line has the same dimension in both spaces.

# %% tags=["remove-input"]
tests = pd.DataFrame(joined["table"])
say(origin(joined), prompting.dimensions(joined))
say(
    "The table counts the tokens that reject the manifold hypothesis. The "
    "paper's test runs as published, with the hubs in."
)
show(tests)
say(*(prompting.rejections(*row) for row in tests.itertuples(index=False)))
keep(
    "columns",
    scores=scores,
    tests=tests,
    prompts=across["prompts"],
    recorded=across["recorded"],
)

# %% [markdown]
# ## Exercises
#
# **1.** What happens with fewer prompts than the latent dimension? Try 24.

# %% tags=["solution"]
try:
    tg.probe_columns(model, 24)
except ValueError as error:
    print(error)

# %% [markdown]
# **2.** Suppose that a service gave its log-probabilities to one decimal place. Round `table` so. How steep is the drop
# now, and where is it?

# %% tags=["solution"]
rounded = np.linalg.svd(table.round(1), compute_uv=False)
for name, each in {"exact": values, "rounded": rounded}.items():
    drops = each[10:-10] / each[11:-9]  # past the first ten, which fall steeply anyway
    say(f"{name}: a factor of {drops.max():.1f}, after {11 + drops.argmax()} values.")
say(
    "Rounding lifts the floor, and drowns each direction that varies by less.",
    "That is why `tg.probe_columns` needs float32, and refuses if it finds no cliff.",
)

# %% [markdown]
# **3.** With a pencil. Let $A$ be any invertible $D \times D$ matrix. Show that a model with output vectors $A u_j$ and
# hidden states $(A^\top)^{-1} z_i$ gives the very same table. Which of the following can the table therefore settle:
# the number of loops, the local dimension at vanishing radii, and a token's ten nearest neighbours?
#
# ```{admonition} Solution
# :class: dropdown
# We have $(A^\top)^{-1} z_i \cdot A u_j = z_i^\top A^{-1} A u_j = z_i \cdot u_j$. An invertible linear map is a smooth
# {term}`homeomorphism`, so it keeps loops. It changes each distance by a bounded factor, which moves a curve of volume
# against radius sideways by a bounded amount, and so keeps its limiting slope. But it can change the order of the
# distances, and with it the neighbours. Those can be had only by assuming more, as our weighting and the ellipsoid both
# do.
# ```
