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
# # A better measurement
#
# [Theorem 1](probing-theorem) of the probing paper leaves the measurement $g$ almost free, and promises a
# {term}`homeomorphism` if the response is long enough and both $g$ and the model are {term}`generic`. Even then it
# promises nothing about distances, and with a finite vocabulary distances decide who is whose neighbour. So which
# measurement keeps the most neighbours? We choose on one model, then report on a model that played no part in the
# choice. The symbols are those of [the table of notation](../notation).
#
# The page ran with these parameters:

# %% tags=["parameters"]
model = "EleutherAI/pythia-70m"  # to choose on
held_out = ["gpt2"]  # to report on
sample = 4096
seed = 0
again = False  # True searches the candidates, and makes the table anew

# %% tags=["set-up"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import tokengeo as tg
from tokengeo.sources.whitening import on_sphere, whiten
from tokengeo_book.page import begin, listed, say, show
from tokengeo_book.plots import charts
from tokengeo_book.studies import recovery

begin()

# %% [markdown]
# ## The candidates
#
# Take logarithms
# : Probabilities are dominated by a few likely tokens. Log-probabilities, less their mean, are a linear function of
#   the vector that $f$ puts out, the model's last *hidden state* (exercise 3). A linear map stretches distances by the
#   same factors everywhere, where the exponential crushes most of them. We read 1,024 fixed tokens, which is more than
#   that vector has coordinates in these models. This is `tg.probe(model, "log", ids)`.
#
# Use several prefixes
# : What stays the same across contexts is more likely to belong to the token.
#
# Feed back the expected embedding
# : The theorem assumes a smooth process, and choosing a token is not smooth. So we feed back the tokens' points
#   averaged by their probabilities, $\sum_j P_j\, e(j)$, which is smooth. This needs the embedding, so it is no longer
#   prompting alone.
#
# Whiten
# : A few directions carry most of the variance. Dividing each principal component by a power of its spread lets
#   the others count: power 1, *full* whitening, makes all the spreads equal, and power 0 changes nothing. We then scale
#   each point to unit length. A surer model has all its scores scaled up, which changes a point's length and not its
#   direction, so this removes how sure the model was.
#
# The score is the *overlap*: the share of a token's ten nearest neighbours in the {term}`embedding` that are among its
# ten nearest in the measurement. The sample leaves out the 2% of tokens nearest the mean, for a reason that the first
# exercise shows. `recovery.compare` does the scoring.
#
# It adds two {term}`controls <control>`. One shuffles the measurement among the tokens. The other gives every token the
# same guess, the ten tokens that are most often neighbours in the embedding, and so shows how much can be scored by
# knowing the {term}`hubs <hub>` alone.

# %% tags=["remove-input"]
from tokengeo_book import published
from tokengeo_book.conclusions import prompting
from tokengeo_book.page import plain
from tokengeo_book.page.words import origin

if again:
    searched = recovery.trained_sample(model, sample, seed)
    candidates = recovery.candidates(model, searched.token_ids)
    tried = recovery.compare(searched.points, candidates, seed, dimensions=False)
    label = "overlap in %, with its 95% interval"
    charts.intervals(tried.measurement, 100 * tried.filter(like="overlap"), label)
    plt.show()

# %% [markdown]
# *Figure.* The share of true neighbours that each measurement keeps, with the paper's Option 3 at the top. The last two
# rows are the controls, and a measurement is worth having only if it lies to the right of both.

# %% tags=["remove-input"]
if again:
    score = tried.set_index("measurement").overlap
    say(
        f"On {len(searched.points):,} tokens of {plain(published.title(model))}, Option 3 keeps",
        f"{score['Option 3']:.0%} of the neighbours, and logarithms {score['centred log-probabilities']:.0%}.",
        f"The best is `{score.idxmax()}`, at {score.max():.0%}.",
        f"The two controls score {score.iloc[-2]:.1%} and {score.iloc[-1]:.1%}.",
    )
say(
    "We scored eleven mixtures of these ideas. `make book FULL=1` runs that search again, and charts it here.",
    when=not again,
)

# %% [markdown]
# ## Our choice
#
# We chose from that search on Pythia-70m, and the package offers the choice as `tg.probe(model, "whitened")`. That
# search put nothing before the token, where the figures on this page have the model's start token.
# There are three steps.
#
# 1. Read the centred log-probabilities after the token. That is the first half of the coordinates.
# 2. Read them after each of four short prefixes and the token, and average the four readings. That is the second half.
# 3. Whiten each half to the power 0.7, scale it to unit length, and join the two end to end.
#
# Here is step 3 for the first half, written out, with a check that it gives the same angles as the package's.


# %%
def whitened(points, power=0.7):
    centred = points - points.mean(axis=0, dtype=float)
    variances, axes = np.linalg.eigh(centred.T @ centred)  # the principal components
    real = variances > 1e-11 * variances.max()  # the rest hold only rounding error
    scaled = centred @ axes[:, real] / np.sqrt(variances[real]) ** power
    return scaled / np.linalg.norm(scaled, axis=1, keepdims=True)


embedding = recovery.trained_sample(model, sample, seed)
logs = tg.probe(model, "log", embedding.token_ids).points
ours, packaged = whitened(logs)[:100], on_sphere(whiten(logs))[:100]
assert np.allclose(ours @ ours.T, packaged @ packaged.T, atol=1e-6)
print(f"{logs.shape[1]:,} log-probabilities vary in {ours.shape[1]} directions")

# %% [markdown]
# ## Every measurement, on a held-out model
#
# The best of many tries is flattered by the choosing, so the numbers to quote are from a model that had no part in it.
# This table has every measurement that the package offers, on the same tokens and with the same controls. Its last
# measurement, *columns*, is [the next chapter's](../probing/columns), and is left out for a model whose input embedding
# it cannot read. The table also gives {term}`Spearman's ρ` between the tokens' local dimensions in the two spaces,
# which is 1 if they come in the same order and 0 if they are unrelated. Neighbours are sought within the sample, so
# these figures differ from a whole vocabulary's: there are fewer tokens to choose among, but most tokens lose their
# close relatives.

# %% tags=["remove-input"]
for name in listed(held_out):
    run = recovery.side_by_side(name, sample, seed, again=again)
    table = pd.DataFrame(run["table"])
    say(
        f"Here it is for {run['compared']:,} tokens of {plain(published.title(name))}, with 95% intervals.",
        origin(run),
    )
    show(table)
    say(prompting.measurements(table))

# %% [markdown]
# Whitening is fitted to the probed tokens, so a token's coordinates depend on the others in the run. Probe a few
# thousand tokens at least. Once fitted it is a fixed smooth map, but that is all that it keeps of the theorem's
# assumptions: it mixes five prefixes where the theorem fixes one, and scaling to unit length is not one-to-one.
#
# ## Exercises
#
# **1.** Why leave out the tokens nearest the mean? Score `whitened(logs)` with `recovery.compare(embedding.points,
# {name: points})`. Then change only the sample, to one drawn from all of `tg.load(model).token_ids`. Watch the last
# control.

# %% tags=["solution"]
whole = tg.load(model)
ids = np.random.default_rng(seed).choice(whole.token_ids, sample, replace=False)
samples = {"Without them": embedding, "From all tokens": whole.select(ids)}
for name, cloud in samples.items():
    measured = {name: whitened(tg.probe(model, "log", cloud.token_ids).points)}
    overlap = recovery.compare(cloud.points, measured, seed, dimensions=False).overlap
    say(f"{name}: {overlap[0]:.0%}, and {overlap[2]:.0%} for the same ten for all.")
say(
    "Where a clump of untrained tokens is nearest to everybody, naming the same ten",
    "for all is hard to beat, and the overlap says little about any one token.",
)

# %% [markdown]
# **2.** How much does our own post-processing lose? Apply `whitened` to the embedding itself, and compare the result
# with the original.

# %% tags=["solution"]
itself = recovery.compare(
    embedding.points, {"the embedding": whitened(embedding.points)}, seed
)
say(
    f"The overlap is {itself.overlap[0]:.0%}, though no model stands between the two.",
    "Whitening evens out the spreads whatever they were. That hurts points whose",
    "spreads were right, and helps a measurement whose spreads the model distorted.",
)

# %% [markdown]
# **3.** With a pencil. Why should logarithms help? A model's last layer turns a hidden state $z$ into the probabilities
# $P_j = \exp(u_j \cdot z) / \sum_i \exp(u_i \cdot z)$, where $u_j$ is token $j$'s output vector. Show that the
# log-probabilities of any $\ell$ fixed tokens, less their mean, are a linear function of $z$. How large must $\ell$ be
# before they can determine a $z$ of $D$ coordinates?
#
# ```{admonition} Solution
# :class: dropdown
# We have $\log P_j = u_j \cdot z - \log \sum_i \exp(u_i \cdot z)$. Only the second term is not linear,
# and it is the same for every $j$, so subtracting the mean removes it. What is left is $(u_j - \bar u) \cdot z$, where
# $\bar u$ is the mean of the $\ell$ output vectors. These $\ell$ numbers add up to zero, so at most $\ell - 1$ of them
# are independent, and we need $\ell \ge D + 1$. The probabilities themselves are exponentials of these numbers, which
# squeeze all the unlikely tokens toward zero, where they no longer count in a distance.
# ```
