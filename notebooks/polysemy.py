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
# # A word with two senses
#
# Section 4 of the manifold paper reads a rejection as a possible sign of polysemy: a word with two meanings might sit
# where two regions of meaning are pinched together. An embedding has one point for a word, but a model's hidden states
# have a point for each *occurrence*, so there the two meanings can be looked at. This page is a worked example of
# testing hidden states. It asks whether "bank" rejects more often than a word with one sense.
#
# The control word is "doctor", and it must be exactly as frequent. The occurrences of any word form a cluster, and the
# test notices where a cluster ends, so a comparison with rarer words would measure frequency alone.
#
# The page ran with these parameters:

# %% tags=["parameters"]
model = "google-bert/bert-base-uncased"
layer = 6
seed = 0

# %% tags=["set-up"]
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import fisher_exact

import tokengeo as tg
from tokengeo_book.page import begin, say, show
from tokengeo_book.studies import polysemy

begin()

# %% [markdown]
# ## The text
#
# A language model wrote these 120 sentences for this page, and their senses are model-labelled. They are shuffled, so
# that a sentence's neighbours in the text say nothing of its sense.

# %%
written = polysemy.sentences(seed)
examples = written.groupby(["word", "sense"]).sentence.agg(["size", "first"])
show(examples.set_axis(["sentences", "for example"], axis=1).reset_index())

# %% [markdown]
# ## The test
#
# With `layer` and `text`, each token of a text file becomes a point. The text is short, so we take ranks 5 to 99,
# which reach past a word's 60 occurrences and stay under a tenth of the points. For hidden states, the table of tokens
# has three more columns: the `bare_token`, its `position` in the text, and its `context`.


# %%
def run_test(sentences, layer):
    with TemporaryDirectory() as folder:
        text = Path(folder, "sentences.txt")
        text.write_text("\n".join(sentences), encoding="utf-8")
        return tg.fibertest(model, "calibrated", ranks=(5, 100), layer=layer, text=text)


result = run_test(written.sentence, layer)
banks = result.tokens.query("bare_token == 'bank'")
show(banks[["position", "context", "fiber_dimension", "p_manifold"]].head(4))

# %% [markdown]
# Each sentence has its word once, so the occurrences line up with the sentences and take their senses.

# %%
found = polysemy.occurrences(result, written)
by_word = found.groupby("word").rejects_manifold.agg(["size", "sum", "mean"])
show(by_word.set_axis(["occurrences", "rejecting", "share"], axis=1).reset_index())

# %% tags=["remove-input"]
counts = by_word.loc[["bank", "doctor"]]
p = fisher_exact(np.c_[counts["sum"], counts["size"] - counts["sum"]]).pvalue
bank, doctor = counts["mean"]
say(
    f"“Bank” rejects in {bank:.0%} of its occurrences, and “doctor” in {doctor:.0%}.",
    "The word with two senses rejects more often, as the polysemy reading expects."
    if bank > doctor
    else "The word with two senses does not reject more often, so this trial gives the polysemy reading no support.",
    f"Fisher's exact test gives p = {p:.2g} for the difference, and even that is too small,",
    "because the occurrences of one word are each other's neighbours and not independent trials.",
)

# %% [markdown]
# ## What the test saw

# %%
_, axes = plt.subplots(1, 2, figsize=(8, 3), sharex=True, sharey=True)
for ax, (word, rows) in zip(axes, found.groupby("word")):
    for row, rejects in rows.rejects_manifold.items():
        style = {"color": "C3" if rejects else "silver", "zorder": 1 + rejects}
        ax.plot(result.radii[row, 1:], np.arange(1, 100), linewidth=0.6, **style)
    ax.axhline(len(rows), color="black", linestyle=":")
    ax.set(title=word, xlabel="radius")
axes[0].set(ylabel="points within it")
plt.show()

# %% [markdown]
# *Figure.* The count against the radius around each occurrence, on linear axes, in orange if it rejects. The dotted
# line is at 60, the number of occurrences of each word. A curve that runs flat along that line has used up its own
# word, and is crossing the empty space before the other words begin.
#
# Is the test blind to the senses because the model is? Look at each "bank" among the ten nearest of another "bank",
# and ask whether the two have the same sense. The control shuffles the senses.

# %%
banks = found.query("word == 'bank'")
senses, random = banks.sense.to_numpy(), np.random.default_rng(seed)
real = polysemy.same_sense(result, banks, senses)
shuffled = [
    polysemy.same_sense(result, banks, random.permutation(senses)) for _ in range(200)
]
print(f"Same sense: {real:.0%}. The most in 200 shuffles: {max(shuffled):.0%}.")

# %% tags=["remove-input"]
ends = found.boundary.dropna()
say(
    "So this layer does set the two senses apart, and the neighbours show it."
    if real > max(shuffled)
    else "So nothing shows that this layer sets the two senses apart.",
    f"The rejections' strongest boundaries have a median rank of {ends.median():.0f}. A boundary near 60 is the end of"
    " a word's own cluster, which any frequent word has, and one near 30 would be the end of a sense."
    if len(ends)
    else "No occurrence rejects, so there are no boundaries to read.",
)

# %% [markdown]
# This is one pair of words in one model, and it concerns hidden states, where the paper's remark concerns embeddings.
# It cannot refute the polysemy reading. It shows what a test of that reading needs: a control word of the same
# frequency, and a look at where the boundaries fall.
#
# ## Exercises
#
# **1.** If "doctor" rejects because it is frequent, it should stop when it is rare. Keep only five of its sentences,
# and test again.

# %% tags=["solution"]
few = written.drop(written.query("word == 'doctor'").index[5:])
again = polysemy.occurrences(run_test(few.sentence, layer), few)
bank, doctor = again.groupby("word").rejects_manifold.mean()
say(
    f"Now “doctor” rejects in {doctor:.0%} of its occurrences,",
    f"and “bank” in {bank:.0%}.",
    "So a rare control word would have seemed to support the polysemy reading."
    if bank > doctor
    else "So even a rare control word gives the polysemy reading no support here.",
)

# %% [markdown]
# **2.** Does the answer depend on the layer? Write a function that gives each word's share of rejections, and try an
# early layer and the last one.


# %% tags=["solution"]
def shares(layer):
    found = polysemy.occurrences(run_test(written.sentence, layer), written)
    return found.groupby("word").rejects_manifold.mean()


for each in (2, -1):
    bank, doctor = shares(each)
    print(f"Layer {each}: bank {bank:.0%}, doctor {doctor:.0%}")
