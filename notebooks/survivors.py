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
# # What the survivors are
#
# Take away a model's {term}`hubs <hub>`, and the calibrated test may still reject some tokens. We call them the
# *survivors*. They are the best evidence that this book has for the manifold paper's conclusion, since no single clump
# explains them. But the test keeps its α for one null only: that each ball holds one nearly flat, evenly sampled piece.
# A smooth cluster breaks that null too, as [the gallery](../limits/gallery) shows. So are the survivors at
# {term}`singularities <singularity>`, or only in clusters?
#
# We ask four questions. With so many ways to slice the data, some slice would please us whatever the truth. So we wrote
# down each method, criterion and {term}`control`, and committed them to the project's history, before running them on
# GPT-2. That protects questions 3 and 4. It does not protect 1 and 2, because rough earlier trials had already shown us
# the families and how many survivors remain, so read those two as descriptions. Whatever we added or changed after
# seeing GPT-2's results says so in bold.
#
# The page ran with these parameters:

# %% tags=["parameters"]
model = "gpt2"
full = False
plantings = 30  # of each kind, in question 4
seed = 0

# %% tags=["set-up"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import tokengeo as tg
from tokengeo import shapes
from tokengeo_book.page import begin, say, show
from tokengeo_book.plots import curves, panels, singularities
from tokengeo_book.records import read_record
from tokengeo_book.studies import planted, survivors
from tokengeo_book.tokens import seeded_sample

begin()

# %% [markdown]
# ## 1. Do they come in families?
#
# Join each survivor to the survivors among its ten nearest neighbours. A *family* is a connected group of five or more.
#
# **Criterion.** More than half of the survivors are in families. **Control.** As many tokens, drawn at random.

# %%
cloud = tg.load(model)
result = tg.fibertest(cloud)
hubs, tested = result.summary["exclude"], result.tokens.token_id.to_numpy()
rejected = tested[result.tokens.rejects_manifold]
at_random = seeded_sample(tested, len(rejected), seed)
families = survivors.families(cloud.points, rejected, hubs)
by_chance = survivors.families(cloud.points, at_random, hubs)
show(survivors.described(cloud, families, hubs))

# %% tags=["remove-input"]
from tokengeo_book import published
from tokengeo_book.conclusions import singularities as words
from tokengeo_book.page import keep
from tokengeo_book.page.words import counted, plain

grouped = {
    "survivors": len(rejected),
    "in_families": sum(map(len, families)),
    "control": sum(map(len, by_chance)),
}
say(
    f"In {plain(published.title(model))} the rule removes {counted(len(hubs), 'hub')}.",
    words.grouping(**grouped),
    f"The slope rises at {result.tokens.rejects_bundle.sum():,} survivors, so those reject the fiber bundle too.",
)

# %% [markdown]
# These use the stored weights alone, so there can be a few more than [the hubs' chapter](the-survivors) lists, which
# asks for a rejection under three precisions.
#
# *Share inside* says how far a family stands apart. In a family of 20, take each member's 19 nearest neighbours: it is
# the share of those that are members. An island has 100%. Only survivors count as members, so relatives that did not
# reject lower it. A family of odd strings and stray bytes is probably the fringe of the hubs' own clump.

# %%
(ax,) = panels()
for number, members in enumerate(families[:4], 1):
    strongest = result.tokens.score[np.isin(tested, members)].idxmax()
    curves.curve(ax, result.radii[strongest], label=f"family {number}")
typical = result.radii[result.tokens.score.argsort()[len(tested) // 2]]
curves.curve(ax, typical, label="a token of median score", color="grey")
plt.show()

# %% [markdown]
# *Figure.* The count around the strongest member of each of the largest families, and around an ordinary token. Look
# for a shallow stretch while the ball gathers relatives, and then a steep one as it enters the rest of the vocabulary.
#
# ## 2. How firm is the list?
#
# Where to stop removing hubs is a choice, and so is the distance. We remove more of the most frequent neighbours, and
# then change to cosine distance. Only the survivors are tested again, but against the threshold for a whole vocabulary,
# p < α / N. So the table shows which of them are lost, and not which other tokens would join.
#
# **Control.** Removing as many tokens at random. That thins the families too, so it shows how many survivors are so
# near the threshold that any small change loses them.

# %%
some, many = min(500, len(tested) // 10), min(2000, len(tested) // 4)
frequent = tg.hubs(cloud, many).token_id
removals = {f"the top {top:,} removed": frequent[:top] for top in (some, many)}
removals[f"{many:,} removed at random"] = seeded_sample(cloud.token_ids, many, seed)
by_removal = survivors.retested(cloud, result, removals)
by_cosine = survivors.retested(cloud, result, {"cosine distance": []}, "cosine")
fates = pd.concat([by_cosine, by_removal], ignore_index=True)
show(fates)

# %% tags=["remove-input"]
say(words.firmness(fates), when=len(rejected))

# %% [markdown]
# ## 3. Would a smooth model reject as often?
#
# Suppose that the tokens came from a smooth but lumpy density, with no singularity anywhere. Would we see anything
# different? We can build such a density and find out.
#
# 1. Cut the tokens into clusters, by k-means.
# 2. Give each cluster a Gaussian with its members' mean and covariance. The covariance is shrunk towards a round one,
#    by Ledoit and Wolf's rule, so that it has full rank. The mixture's density is then smooth and positive everywhere.
# 3. Replace each token by a *twin*: a fresh draw from its cluster's Gaussian.
# 4. Run the same pipeline on the twins, with their own hubs removed by the same rule.
#
# **Criteria.** A smooth model rejects *as often* if one of the mixtures has at least as many rejections as the real
# tokens. It does so *at the same places* if in such a mixture the survivors' twins reject at least five times as often
# as the other twins. **Control.** One Gaussian, with no clusters, must have under a tenth as many rejections.

# %%
if full:
    modelled, smooth = model, survivors.smooth_models(cloud, [1, 30, 300, 1000], seed)
else:
    record = read_record("smooth-models")
    modelled, smooth = record["model"], pd.DataFrame(record["table"])
show(smooth)

# %% tags=["remove-input"]
say(
    f"This table is recorded, from a run on {plain(published.title(modelled))}, since it takes several minutes.",
    "`papermill notebooks/smooth_models.ipynb` makes it again, and `make book FULL=1` computes it here.",
    when=not full,
)
say(
    "The first row is the real embedding, and each other row is one sample.",
    words.smooth_model(smooth),
)
say(
    "Are they the same kind of place?",
    words.places(smooth),
    "**We added the column on families after seeing the other columns.**",
)

# %% [markdown]
# Read these counts as rough. Another run on GPT-2, with the same seed, gave 54 rejections at 300 clusters and the same
# counts in the other rows, probably because rounding led k-means to other clusters.
#
# The comparison is also lopsided. A smooth model that rejects shows that rejections need no singularity. One that
# rejects less may only be a poor model: k-means spends its clusters where the tokens are many, and can merge a small,
# tight family into a wide cluster.
#
# So we also smooth the families directly. **We added this step, and set its criterion, after seeing that table.** Each
# family is replaced by draws from one Gaussian, fitted as in step 2, and the other tokens stay where they are. Whatever
# fine structure a family had is then gone, and only its place and its spread remain. We call that enough to cause
# rejections if a quarter of the new points reject, at p < α / N. The control does the same to groups of random tokens,
# of the same sizes, and under a tenth of those may reject.

# %%
shuffled = iter(np.random.default_rng(seed).permutation(at_random))
groups = [np.fromiter(shuffled, int, len(members)) for members in families]
smoothed = survivors.smoothed(cloud, result, families, seed)
scattered = survivors.smoothed(cloud, result, groups, seed)
print(f"Of {sum(map(len, families))} smoothed members, {smoothed} reject.")
print(f"Of as many in random groups, {scattered} do.")

# %% tags=["remove-input"]
direct = {
    "members": grouped["in_families"],
    "rejecting": smoothed,
    "control": scattered,
}
if families:
    say(words.smoothed(**direct))

# %% [markdown]
# None of this could show that the tokens' space *is* smooth, because a smooth model of a singular shape can reject too
# (exercise 3).
#
# ## 4. Is there a crossing inside a family?
#
# Counting misses most crossings, but [directions see them](../limits/gallery), given enough neighbours. At their
# defaults, how often do they have enough? **We tightened the rule for `enough` after seeing it pass some of GPT-2's
# tokens**, whose neighbours all lie to one side. It plays no part in the rest of this section.

# %%
for name, rows in {"survivors": rejected, "random tokens": at_random}.items():
    enough = survivors.with_enough(cloud, rows, hubs)
    print(f"{name}: {enough} of {len(rows)} have enough neighbours")

# %% [markdown]
# Where they have too few, the scores mean nothing, and we do not read them. But a family spans fewer dimensions than
# the whole vocabulary, so we also look inside each family of ten or more, with two
# instruments:
#
# - **The crossing score**, averaged over the members, each with the nearer half of the others as its neighbours.
# - **The second loop.** This is local {term}`persistent homology`, in the spirit of {cite:t}`stolz2020geometric`, and
#   computed by Ripser.py {cite:p}`tralie2018ripser`. Take the directions from the family's centre to the farther three
#   quarters of its members. On a surface they form one loop, and where two surfaces cross they form three independent
#   ones. Persistent homology gives each loop a bar, which is longer the clearer the loop is. We take the length of the
#   second longest.
#
# An instrument that finds nothing may simply be blind. So we *plant* shapes of the family's own size and spread, in
# place of its top three principal axes: two crossing disks, or a single disk, many times over. A *clean* planting has
# nothing else. A planting *with noise* is Gaussian along the family's other axes, with the family's own spread there.
#
# **Positive control.** With that noise, an instrument must tell the crossing from the disk with an {term}`AUC` of 0.9
# or more. **Criteria.** If it does, a family is *like a crossing* if its value is above 95% of the disks', and 95% of
# those of Gaussians with the family's covariance. It has *no such crossing* if its value is below 95% of the
# crossings'. In every other case we *cannot tell*.
#
# The table's first two AUCs are of the crossing against the disk. The third is of the noisy crossing against those
# Gaussians. **We added that column after seeing the figure below.** It changes no reading.

# %%
seeds = range(seed, seed + plantings)
readings, trials = planted.in_families(cloud.points, families, seeds)
show(readings)
if trials:
    singularities.plantings(trials[0])
    plt.show()

# %% [markdown]
# *Figure.* The largest family. Each dot is one planting, and the upright line is the real family. An instrument works
# where the orange dots lie clear of the blue and the grey ones; compare the clean rows with the noisy ones.

# %% tags=["remove-input"]
say(words.crossings(readings))
keep(
    "survivors",
    grouped=grouped,
    modelled=modelled,
    full=full,
    smooth=smooth,
    direct=direct,
    readings=readings,
)

# %% [markdown]
# We planted one kind of singularity, of dimension two, at the centre of a family and along its widest axes. That is the
# easiest place to find one. A crossing of higher dimension would need more points still, and we have not searched
# between the families.
#
# ## Exercises
#
# **1.** With pencil and paper: a family is spread evenly over a ball of dimension 4. The rest of the vocabulary is
# spread evenly in dimension 40, and begins to arrive once the family has run out.
# [The calibrated test](../limits/calibrated) adds up $W$ spacings on each side of that rank. What share
# $S_\text{out} / (S_\text{in} + S_\text{out})$ should we expect? Why is a family of 12 much harder to detect than one
# of 50?
#
# ```{admonition} Solution
# :class: dropdown
# A spacing has mean $1/d$. So $S_\text{in} \approx W/4$ and $S_\text{out} \approx W/40$, and the share is about $1/11$,
# where one slope would give $1/2$. Nothing in this calculation is singular: the family may be a smooth island. The
# default ranks begin at 10, and the narrowest window holds 8 spacings. A family of 12 has nearly run out by rank 10, so
# the test sees hardly any of its spacings. One of 50 can fill a window of 32. So the survivors do not come from all the
# families, but from those of a size that suits the ranks.
# ```
#
# **2.** How large would a family have to be? Keep the shape of the largest family's noise, and plant more points. (This
# was not in the design.)

# %% tags=["solution"]
for members in families[:1]:
    for size in (len(members), 2 * len(members)):
        larger = planted.trials(cloud.points[members], range(plantings // 2), size)
        aucs = planted.readings(larger).iloc[0]
        say(
            f"With {size} points, the crossing score tells the noisy crossing from",
            f"the disk with an AUC of {aucs['AUC, with noise']:.2f}, and from the",
            f"Gaussian with one of {aucs['AUC, Gaussian']:.2f}.",
        )
say("Whatever more points would do, a vocabulary has no more to give.")

# %% [markdown]
# **3.** Write the code for question 3 on a shape that you know to be singular, such as the pin. Does its smooth twin
# reject too?

# %% tags=["solution"]
pin = shapes.pin(4000, seed).points
clouds = {
    "The pin": pin,
    "One Gaussian": survivors.smooth_twin(pin, 1, seed),
    "A mixture of 60": survivors.smooth_twin(pin, 60, seed),
}
for name, points in clouds.items():
    summary = tg.fibertest(points, "calibrated").summary
    say(f"{name}: {summary['manifold_tokens']} points reject.")
say(
    "With enough clusters, a smooth density can imitate any finite sample.",
    "So no count of rejections alone can prove a singularity, or rule one out.",
)
