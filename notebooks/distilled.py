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
# # Did distillation keep them?
#
# DistilGPT2 is a student of GPT-2. It has half the layers and the same vocabulary, and was trained to imitate GPT-2's
# predictions. If a token's rejection reflects something that the model needs, it should survive in the student. If it
# reflects the last digits of the weights, it should not. So this page runs both methods on both models, and asks
# whether the same tokens reject.
#
# The page ran with these parameters:

# %% tags=["parameters"]
model = "gpt2"
other = "distilbert/distilgpt2"
seed = 0

# %% tags=["set-up"]
import numpy as np
import pandas as pd
from IPython.display import display
from scipy.stats import hypergeom

import tokengeo as tg
from tokengeo_book.page import begin, say, show

begin()

# %% [markdown]
# ## Under the paper's method
#
# `tg.compare` matches the tokens of two results by their text, so the two need not share a vocabulary. It sets the
# number that reject in both beside the number that two random lists of those lengths would share.

# %%
by_paper = tg.compare(tg.fibertest(model, "paper"), tg.fibertest(other, "paper"))
display(by_paper)

# %% [markdown]
# *Figure.* Each dot is a token, placed by its {term}`fiber dimension` in the two models under the paper's method. A
# token that kept its dimension lies on the diagonal, and one that rejects in both models would be red.
#
# ## Under the calibrated method, without hubs
#
# The calibrated test keeps its α where each ball holds one nearly flat, evenly sampled piece. A clump of
# [hubs](../limits/hubs) breaks that for almost every token at once, so each model's own hubs are left out first.

# %%
first = tg.fibertest(model)
second = tg.fibertest(other)
by_calibrated = tg.compare(first, second)
display(by_calibrated)

# %% [markdown]
# *Figure.* The same under the calibrated method, whose dimensions are far lower without the hubs.
# Red tokens reject in both models. Look at how closely the dots keep to the diagonal, and at which end the red
# ones lie.
#
# ## Against a control
#
# As a control, we deal the second model's verdicts out to the tokens at random, 1,000 times, and keep the largest
# overlap that any deal gives. We call the rejections *kept* if the real overlap is larger than that.

# %%
random, rows = np.random.default_rng(seed), []
for method, compared in {"paper": by_paper, "calibrated": by_calibrated}.items():
    a = compared.tokens.rejects_manifold_a.to_numpy()
    b = compared.tokens.rejects_manifold_b.to_numpy()
    dealt = max(random.choice(b, a.sum(), replace=False).sum() for _ in range(1000))
    rows.append([method, a.sum(), b.sum(), (a & b).sum(), dealt, (a & b).sum() > dealt])
names = ["method", "in A", "in B", "in both", "most by a deal", "kept"]
table = pd.DataFrame(rows, columns=names)
show(table)

# %% tags=["remove-input"]
from tokengeo_book.page.words import counted

for method, in_a, in_b, both, _, kept in rows:
    name = "the paper's method" if method == "paper" else "the calibrated method"
    say(
        f"Under {name}, {both:,} of the first model's {counted(in_a, 'rejected token')} also reject in the second.",
        "That is more than any deal gave, so these rejections are kept."
        if kept
        else "A random deal does as well, so nothing shows that these rejections are kept.",
        when=in_a and in_b,
    )
    say(f"Under {name}, one model has no rejections to compare.", when=not in_a * in_b)

# %% [markdown]
# Which tokens are they? A *family* joins each rejected token to the rejected ones among its ten nearest. Here are the
# first model's largest families, with how many of their members reject in the second model too.

# %%
rejected = first.families()
in_second = by_calibrated.tokens.query("rejects_manifold_b").token_id_a
rejected["kept"] = rejected.token_id.isin(in_second)
by_family = rejected.groupby("family").agg(
    tokens=("text", "size"),
    kept=("kept", "sum"),
    strongest=("text", lambda texts: list(texts[:3])),
)
show(by_family.head(8))

# %% [markdown]
# ## What this does not show
#
# A student need not be an independent witness. If it began from its teacher's embedding, it has inherited the geometry
# and not found it again. That can be measured, because two embeddings that were trained apart have unrelated axes: a
# token's two vectors would then have a cosine near 0.

# %%
a, b = (tg.load(name).points for name in (model, other))
if a.shape == b.shape:
    a, b = a - a.mean(axis=0), b - b.mean(axis=0)
    lengths = np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1)
    cosine = np.median((a * b).sum(axis=1) / lengths)
    print(f"Median cosine between a token's two vectors: {cosine:.2f}")
else:
    cosine = 0
    print("The embeddings differ in shape, so neither is a copy of the other.")

# %% tags=["remove-input"]
say(
    "So the second embedding is the first one, moved by further training. What is kept has survived that training,"
    " which is a weaker finding than its arising twice."
    if cosine > 0.5
    else "So nothing here suggests that one embedding began as the other."
)

# %% [markdown]
# Nor does a kept rejection become a {term}`singularity` by being kept: a tight family of tokens is just as durable.
# [The next chapter](gallery) takes up that difference.
#
# To compare two models of your own, and get the answer as one file, see [Auditing a model](../use/asking).
#
# ## Exercises
#
# **1.** With a pencil: of 50,000 tokens, one model rejects 160 and another 200. If the second list were drawn at
# random, how many tokens would be on both, on average? Why is the comparison's p-value too small if tokens reject in
# families of twenty?
#
# ```{admonition} Solution
# :class: dropdown
# Each of the 160 is on the second list with probability 200 / 50,000, so the mean is 0.64. If whole families reject
# together, there are really 8 and 10 families among 2,500, and the two lists share one with probability about
# $8 \times 10 / 2500 = 0.03$. That single coincidence puts 20 tokens on both lists, which would be next to impossible
# for tokens drawn one by one. So count the families that are kept, as the table above does, and not only the tokens.
# ```
#
# **2.** Compute the calibrated comparison's p-value yourself. The overlap of two random lists has a hypergeometric
# distribution.

# %% tags=["solution"]
found = by_calibrated.summary
overlap = hypergeom(found["shared"], found["rejected_a"], found["rejected_b"])
p = overlap.sf(found["rejected_both"] - 1)  # the chance of that many or more
print(f"Ours: {p:.3g}. The package's: {found['p']:.3g}.")

# %% [markdown]
# **3.** A verdict is a threshold, and a token just short of it counts as lost. Use `score`, the uncapped strength of
# the evidence, to ask how the first model's rejected tokens rank in the second.

# %% tags=["solution"]
pairs = by_calibrated.tokens
place = pairs.score_b.rank(ascending=False, pct=True)[pairs.rejects_manifold_a]
say(
    f"Of these {len(place):,} tokens, {(place <= 0.01).sum():,} are among the 1% with",
    "the highest scores in the second model. Chance would put 1% of them there.",
)
