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
# # Singularity or cluster?
#
# The manifold paper reads a bend in a token's count as a {term}`singularity`. Two things could go wrong with that: a
# singularity might leave the count straight, and a smooth shape might bend it. This chapter shows both, adds an
# instrument that does not count, and tries all three on shapes whose answer we know.
#
# The page ran with these parameters:

# %% tags=["parameters"]
full = False
scale = 1.0  # multiplies the number of points in each shape, and of those tested
seed = 0

# %% tags=["set-up"]
import matplotlib.pyplot as plt
import numpy as np

import tokengeo as tg
from tokengeo import shapes
from tokengeo_book.page import begin, say, show
from tokengeo_book.plots import curves, panels, singularities
from tokengeo_book.studies import crossings, gallery

begin()
n = round(8000 * scale)

# %% [markdown]
# ## Why a count misses a crossing
#
# Let two flat sheets cross at right angles, each with one point per unit of area. Around a point on the crossing, a
# ball of radius $r$ cuts a disk out of each sheet. So the count is $V(r) = 2\pi r^2$, where one sheet gives $\pi r^2$,
# and
#
# $$
# \log V(r) = \log 2 + \log \pi + 2 \log r.
# $$
#
# The crossing adds $\log 2$. It lifts the line, and leaves its slope alone. A single sheet with twice the density has
# the very same count, so no test of the count can tell the two apart at that point.
#
# A point at distance $H$ from the crossing does a little better. Its ball meets the second sheet at $r = H$, and cuts
# from it a disk of radius $\sqrt{r^2 - H^2}$. From there on $V(r) = \pi r^2 + \pi (r^2 - H^2)$, so the curve moves over
# from the lower line to the upper one. That is only a passing bump in the slope (exercise 1).

# %%
disks = shapes.crossing_disks(5 * n, seed=seed)
places = {"regular": (0.5, 0, 0), "near": (0.05, 0, 0), "crossing": (0, 0, 0)}
(ax,) = panels()
for name, place in places.items():
    radii = np.sort(np.linalg.norm(disks.points - place, axis=1))
    curves.curve(ax, radii[radii < 0.3], first_rank=5, label=name)
    inner, outer = (radii < 0.15).sum(), (radii < 0.3).sum()
    print(f"{name:8}  {outer:5,} points within 0.3, slope {np.log2(outer / inner):.1f}")
plt.show()

# %% [markdown]
# *Figure.* The count on two crossing disks, at a regular place, near the crossing and on it. The regular place and the
# crossing give parallel lines. Only the place in between has a bend.
#
# ## Directions
#
# A count uses the distances to the neighbours, and throws their directions away. So take the unit vectors $u$ from a
# point to its $k$ nearest neighbours.

# %%
k = 100
places = {"regular": (0.5, 0, 0), "rim": (1, 0, 0), "crossing": (0, 0, 0)}
rows = {name: disks.nearest_to(*place) for name, place in places.items()}
units = {}
for name, row in rows.items():
    offsets = disks.points - disks.points[row]
    lengths = np.linalg.norm(offsets, axis=1, keepdims=True)
    nearest = lengths[:, 0].argsort()[1 : k + 1]  # the point itself is rank 0
    units[name] = offsets[nearest] / lengths[nearest]
singularities.unit_vectors(units)
plt.show()

# %% [markdown]
# *Figure.* The directions to 100 neighbours, seen at a slant. They fill one circle at a regular point, half of one at
# the rim, and two at the crossing.
#
# On a flat, evenly sampled piece of dimension $d$, the directions are spread evenly over $d$ axes. That has two
# consequences. Their mean $\bar u$ is 0. And the mean of the matrices $u u^\mathsf{T}$ has $d$ eigenvalues of $1/d$,
# the rest being 0. We call its eigenvalues $w_1 \ge w_2 \ge \dots$ the *spectrum*. They add up to 1, and each is the
# directions' share along one axis. The *misfit* of a dimension $d$ is
#
# $$
# \mathrm{misfit}(d) = \sum_{i \le d} \Big(w_i - \frac{1}{d}\Big)^2 + \sum_{i > d} w_i^2.
# $$
#
# We take the $d$ with the least misfit as the dimension. Then the {term}`edge score` and the {term}`crossing score` are
#
# $$
# k\, d\, \lVert \bar u \rVert^2 \qquad \text{and} \qquad k\, \frac{d (d + 2)}{2}\, \mathrm{misfit}(d),
# $$
#
# where $\bar u$ is measured within the top $d$ axes, so that a sphere's curvature does not pass for an edge. These are
# Rayleigh's and Bingham's statistics for directions {cite:p}`mardia2000directional`. Their factors are chosen so that
# on a flat and even piece, for large $k$, they follow χ² laws with $d$ and $(d - 1)(d + 2)/2$ degrees of freedom.

# %%
for name, u in units.items():
    w, axes = np.linalg.eigh(u.T @ u / k)
    w, axes = w[::-1], axes[:, ::-1]  # the largest first
    misfit = {d: sum((w[:d] - 1 / d) ** 2) + sum(w[d:] ** 2) for d in (1, 2, 3)}
    d = min(misfit, key=misfit.get)
    mean = u.mean(axis=0) @ axes[:, :d]
    edge, crossing = k * d * mean @ mean, k * d * (d + 2) / 2 * misfit[d]
    print(f"{name:8}  w = {abs(w).round(2)!s:16}  {edge = :5.1f}  {crossing = :4.1f}")

    package = tg.directions(disks.points, k, tokens=[rows[name]])
    assert np.allclose(package[["edge", "crossing"]], [edge, crossing])

# %% [markdown]
# They are scores, not p-values, since real shapes are neither flat nor evenly sampled. They also need far more
# neighbours than dimensions. `tg.directions` marks a point as having `enough` if it has five neighbours for each of the
# axes that hold 90% of the directions' variance, and gives no score where it has not. That is a rule of thumb.
#
# ## A standard benchmark
#
# HADES {cite:p}`lim2023hades` is a detector of singularities that compares each neighbourhood with an even, flat disk.
# Its authors test it on two balls of dimension $2d$ that cross in $d$ dimensions, and on two crossing spheres of
# dimension $d$. Each setting has a radius $r$, and a point counts as singular within $r/2$ of a crossing or a rim. The
# measure is the {term}`AUC`: the chance that a singular point scores higher than a regular one, where 0.5 is a guess.
#
# We use one rule throughout. The score is the sum of the two, and $k$ is the median number of neighbours within $r$.
# The counting tests keep their defaults, and rank the points by their `score`, which grows as p shrinks.

# %%
benchmark = crossings.compared(None if full else round(400 * scale), seed, scale)
show(benchmark)

# %% tags=["remove-input"]
import pandas as pd

from tokengeo_book.conclusions import singularities as words
from tokengeo_book.page import keep
from tokengeo_book.records import read_record

say(
    ""
    if full
    else "This run is reduced: it scores a sample of the singular points and one of the regular points,",
    "" if full else "each against all N. `make book FULL=1` scores every point.",
    words.benchmark(benchmark),
)

# %% [markdown]
# A count does best on curves. There a ball that touches the other curve gains points at an infinite rate for an
# instant, so the bump is sharp, while in higher dimensions it is gentler.
#
# HADES's column is as its authors print it in the notebook that comes with their code; we have not run it. It is not a
# contest on equal terms, because **we chose our rule after seeing results on this benchmark**, with seed 0. We chose to
# add the two scores, and to take $d$ from the spectrum, which beat taking it from the count's slope.
# As a check we then ran the rule unchanged on fresh seeds, with every point scored. The next table is recorded from
# that run, which `papermill notebooks/crossing_benchmark.ipynb` makes again.

# %% tags=["remove-input"]
record = read_record("crossing-benchmark")
runs = pd.DataFrame(record["runs"])
columns = {
    "least AUC": ("directions", "min"),
    "largest AUC": ("directions", "max"),
    "HADES, published": ("HADES, published", "first"),
    "most seconds": ("seconds", "max"),
    "most CPU seconds": ("CPU seconds", "max"),
}
show(runs.groupby(["shape", "d"]).agg(**columns).reset_index())
say(
    f"Recorded over {runs.seed.nunique()} seeds, on {record['cores']} cores.",
    "The times include the search for neighbours.",
)

# %% [markdown]
# ## The gallery
#
# Seven of our shapes are singular. The others are smooth, and all but a plain sphere are awkward in some way:
#
# | Smooth shape | What is awkward |
# |---|---|
# | noisy sphere | Close up it is a solid shell, and from afar a surface. |
# | Swiss roll, helix | They pass near themselves, so their {term}`reach` is small. |
# | mixture | A Gaussian cloud in 14 dimensions, with a tenth of its points in 20 tight families. |
# | Möbius band | It is a true {term}`fiber bundle`: a segment, carried round a circle with a half turn. |
#
# A test *flags* a point if it rejects the manifold hypothesis there. The crossing score has no threshold of its own. To
# see how it would fare as a test, we let it flag a point that has `enough` neighbours and passes the bar that its χ²
# law sets, at the same α = 0.001 over all tested points.

# %%
singularities.flagged(gallery.flags(n // 2, seed))
plt.show()

# %% [markdown]
# *Figure.* The points that two of the instruments flag, on samples half as large as those below. The first seven shapes
# are singular, and on the last five every coloured point is smooth. The mixture is drawn by three of its coordinates.
#
# One picture is one setting, and a setting can be chosen to please. So we now vary the number of points, and add
# Gaussian noise to each coordinate, of 1% and 3% of the shape's radius.
#
# ### Singular shapes
#
# A point is *near* if a singularity is closer than its 100th neighbour, and *far* if none is within its ranks. We test
# samples of up to 150 near and 300 far points, each against all, and correct over those.

# %%
sizes = [n // 4, n, 2 * n, 4 * n, 8 * n] if full else [n // 4, n, 4 * n, 8 * n]
by_size = {f"N = {size:,}": {"n": size} for size in sizes}
by_noise = {f"noise {noise:.0%}": {"n": n, "noise": noise} for noise in (0.01, 0.03)}
lasts = [60, 100] if full else [60]
by_rank = {f"ranks to {last}": {"n": n, "last_rank": last} for last in lasts}
seeds = range(seed, seed + (5 if full else 1))
table = gallery.sweep(by_size | by_noise | by_rank, seeds, scale=scale)
singularities.grid(table[table.singular], "AUC", [*by_size, *by_noise])
plt.show()

# %% [markdown]
# *Figure.* The AUC of near points against far ones. Dark is good, and 0.5 is a guess. The noisy samples have as many
# points as the second column.

# %% tags=["remove-input"]
fewer, usual = f"N = {n // 4:,}", f"N = {n:,}"
say(
    f"Take {usual} and no noise. An instrument *locates* a singularity if its AUC is {words.SEES} or more.",
    words.sightings(table[table.setting == usual]),
    ""
    if full
    else "This run is reduced: each cell is one sample, so its AUC is uncertain by a few hundredths."
    " `make book FULL=1` averages five, and adds sizes.",
)

# %% [markdown]
# The two kinds of instrument look for different things. Except on curves, a count needs pieces of different
# *dimension*, as where a pin meets a sheet. Even there it notices more than it locates. It flags the thin piece, from
# which a growing ball runs into the crowded sheet, but not the sheet's points beside the join, and that keeps its AUC
# down. The directions need a fair share of the neighbours to lie off the point's own piece. Both therefore depend on
# how the points are shared between the pieces, which is no property of the shape at all.

# %%
shares = {share: {"n": n, "share": share} for share in (0.01, 0.04, 0.15, 0.5)}
pieced = ["crossing disks", "pin", "whisker"]
singularities.by_share(gallery.sweep(shares, seeds, pieced, scale))
plt.show()

# %% [markdown]
# *Figure.* Three of the shapes, sampled in different ways. Everywhere else, the grid above included, the pin holds 4%
# of its shape's points and the whisker 2%. The whisker's share was chosen to suit the calibrated test.
#
# ### Smooth shapes

# %%
singularities.grid(table[~table.singular], "flagged", [*by_size, *by_noise])
plt.show()

# %% [markdown]
# *Figure.* The share of points that each instrument flags where there is no singularity. Pale is good. The plain sphere
# without noise is the control, on which nothing should be flagged. Read along a row: a clean result at one size
# promises nothing at another.

# %% tags=["remove-input"]
say(words.false_flags(table))

# %% [markdown]
# The calibrated test's flags here are not broken promises. It keeps its α for one null only: that within its ranks,
# each ball holds one nearly flat, evenly sampled piece. A ball that reaches the helix's next turn does not, and nor
# does one that runs out of family. The crossing score's bar rests on the same null, and a Gaussian cloud in 14
# dimensions is far from even at the scale of 100 neighbours. That is why we offer it as a score.
#
# The mixture matters most, since [a model's tokens](../limits/survivors) come in families too. Does either instrument
# rank the families above the rest of that cloud? We say that it *singles them out* if its AUC is 0.65 or more.

# %%
mixture = shapes.mixture(n, seed=seed).points
in_family = np.arange(n) < n / 10
found = gallery.examine(mixture, methods=["calibrated"])
aucs = {name: gallery.auc(points.score, in_family) for name, points in found.items()}
for name, points in found.items():
    inside, outside = points.flagged[in_family].sum(), points.flagged[~in_family].sum()
    print(f"{name}: AUC {aucs[name]:.2f}; flags {inside} members, {outside} others")

# %% tags=["remove-input"]
say(words.families(*aucs.values()))
rejected = int(found["calibrated"].flagged.sum())
keep("gallery", benchmark=benchmark, mixture={"points": n, "rejected": rejected})

# %% [markdown]
# ## Look closer
#
# Can a user tell the two kinds of rejection apart? Theorem 1 speaks of radii within the reach. A smooth shape looks
# flat in a small enough ball, while a crossing or a cone's tip looks the same however closely we look. So a rejection
# that comes from the reach should go away as the ball shrinks, and a singularity should stay. There are two ways to
# shrink the ball: lower the ranks, or sample more points.

# %%
closer = [*by_rank, *(f"N = {size:,}" for size in (n, 4 * n, 8 * n))]
singularities.grid(table[table.instrument != "paper"], "flagged", closer)
plt.show()

# %% [markdown]
# *Figure.* The share flagged: of the near points above the line, and of all points below it. Start from each panel's
# column with the smallest N. To its left the ranks are lower, with $k$ half the last rank, and to its right there are
# more points.

# %% tags=["remove-input"]
say(
    f"We take the shapes of which the calibrated test flags {gallery.NOTICED:.0%} or more,",
    "and say that their rejections *go* if under a tenth of that share is left.",
)
say(words.fading("Ranks to 60", gallery.fading(table, [usual], "ranks to 60")))
for size in (4 * n, 8 * n):
    left = gallery.fading(table, [fewer, usual], f"N = {size:,}")
    say(words.fading(f"{size:,} points", left))

# %% [markdown]
# On a singular shape we looked at the near points, because we know where they are. On your own data, count the
# rejections and not their share, since the points near a singularity are an ever smaller share of the whole.
#
# The two ways are not alike. Lower ranks shrink the ball, but they also leave fewer neighbours in it, so every
# instrument grows weaker. More points shrink the ball and keep the neighbours. But nothing tells a user how many are
# enough: a family rejects until it has more members than the last rank. And a singularity can fade from a count as
# well, because in a small enough ball a line holds far more points than the sheet that it meets, and hides it. The
# pin's share in the last column varies widely with the seed, and on some seeds its rejections go too.
#
# And a vocabulary cannot be sampled again. A family of 12 months will never have more members, so for tokens the better
# of the two checks is not to be had. [The chapter on the survivors](../limits/survivors) tries what is left.
#
# ## Exercises
#
# **1.** With pencil and paper: a point lies at distance $H$ from the crossing of two sheets. Find the slope
# $\mathrm{d} \log V / \mathrm{d} \log r$ for $r > H$. How large does it get, and what is it once the count has grown to
# seven times its value at $r = H$?
#
# ```{admonition} Solution
# :class: dropdown
# The slope is $(r / V)\, \mathrm{d}V / \mathrm{d}r$, and $V = \pi (2 r^2 - H^2)$, so it is $4 r^2 / (2 r^2 - H^2)$. It
# jumps from 2 to 4 at $r = H$, and then sinks back. The count has grown sevenfold at $r = 2H$, where the slope is
# $16/7$, or about 2.3.
# So the slope is at most doubled, and not for long. [The calibrated test](../limits/calibrated) needs a much larger
# change than that to reject within 200 ranks.
# ```
#
# **2.** With pencil and paper: find the spectrum at a point where two lines cross at right angles, with half of the
# neighbours on each. What is the crossing score there?
#
# ```{admonition} Solution
# :class: dropdown
# Half of the directions are $\pm e_1$ and half are $\pm e_2$, so the spectrum is $(1/2, 1/2)$. That is a plane's, so
# $d = 2$, the misfit is 0, and so is the score. The spectrum alone misses this crossing at its very centre. It shows at
# the points nearby, where the shares are unequal, and in the mismatch with the count, whose slope is 1.
# ```
#
# **3.** Write the code that checks the end of that solution. Build the two lines, and compare the two dimensions at the
# centre.

# %% tags=["solution"]
lines = shapes.line(4000, seed).points
lines[::2] = lines[::2, ::-1]
lines[0] = 0
scores = tg.directions(lines, tokens=[0]).iloc[0]
slope = tg.fibertest(lines, "calibrated", tokens=[0]).tokens.fiber_dimension[0]
say(
    f"The spectrum gives dimension {scores.dimension:.0f}, and the slope {slope:.1f}.",
    f"The crossing score is {scores.crossing:.1f}.",
)

# %% [markdown]
# **4.** How many neighbours do the directions need? Score the mixture with $k$ = 30, and see how many points have
# `enough`.

# %% tags=["solution"]
for k in (30, 100):
    scores = tg.directions(mixture, k, sample=n // 4, seed=seed)
    say(f"With k = {k}, {scores.enough.mean():.0%} of the points get a score.")
