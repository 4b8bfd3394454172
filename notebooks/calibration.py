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
# # False alarms and power
#
# Section 2.2 of the manifold paper says that its detector's false-alarm rate is the test's significance level. Is
# it? And when a shape really is singular, how often does each method notice? We run the paper's method and
# [the calibrated one](../limits/calibrated) on shapes whose answer is known.
#
# The page ran with these parameters:

# %% tags=["parameters"]
model = "gpt2"  # sets the nulls' size, and one null's covariance
full = False  # the full study is still shown if it has a record
scale = 1.0  # multiplies the size of each shape of the later sections
seed = 0
again = False  # True runs the study even if the book has a record of it

# %% tags=["set-up"]
import matplotlib.pyplot as plt
import pandas as pd

import tokengeo as tg
from tokengeo import shapes
from tokengeo_book.page import begin, say, show
from tokengeo_book.plots import charts, panels, scatter
from tokengeo_book.studies import calibration

begin()

# %% [markdown]
# ## False alarms
#
# Each *null* is a sphere, a torus or a Gaussian cloud. It is smooth and never passes near itself, so every alarm on it
# is false. A point's raw p-value is the least α at which the method would find a boundary there. An honest p-value is
# under 0.01 at no more than 1% of the points, so its line stays on or under the diagonal.

# %%
study = calibration.study(tg.load(model).points, full, scale, seed, again)
rates, levels = pd.DataFrame(study["rates"]), pd.DataFrame(study["levels"])
charts.against_uniform(levels)
plt.show()
show(calibration.side_by_side(rates, "shape"), percent="^raw rate")

# %% [markdown]
# *Figure.* The share of a null's points whose raw p-value is under each level, with a panel for each method and a line
# for each null. The dashed diagonal is the most that an honest p-value allows. A line above it means too many false
# alarms.

# %% tags=["remove-input"]
from tokengeo_book import published
from tokengeo_book.page import keep
from tokengeo_book.page.words import counted, joined, origin, plain

paper, calibrated = (rates[rates.method == method] for method in calibration.METHODS)
say(
    "This is the full study, with the settings of `full = True`."
    if study["full"]
    else "",
    origin(study),
    "That holds for the study of power and the table of dimensions too.",
)
say(
    f"Each null has {study['size']:,} points.",
    ""
    if study["full"]
    else f"`make book FULL=1` takes as many as {plain(published.title(model))} has.",
    "Rejections are counted after Holm's correction at α = 0.001, where a run should give any only once in a thousand.",
    f"The paper's method has a raw rate of up to {paper['raw rate at 0.01'].max():.0%} at 0.01, and rejects",
    f"{counted(paper.rejections.sum(), 'point')} over the six runs. The calibrated one has at most",
    f"{calibrated['raw rate at 0.01'].max():.2%}, and rejects {calibrated.rejections.sum()}.",
)
keep("nulls", rates=rates)

# %% [markdown]
# The paper's t-test assumes independent, roughly normal slopes and one comparison. Neighbouring slopes span a
# common gap, their tails are heavy, and the detector takes the first of some 150 comparisons. Still, compare the false
# rejections here with [a model's real count](../manifold/tables) before you put that count down to chance.
#
# ## Power
#
# A test that never rejects would raise no false alarm at all. So we also ask how often each method finds what is there.

# %% tags=["remove-input"]
for ax, (name, make) in zip(panels(4, 2.2), calibration.SINGULAR.items()):
    scatter.shape(ax, make(4000))
    ax.set(title=name)
plt.show()

# %% [markdown]
# *Figure.* The four shapes on which we measure power. Each is smooth except where its pieces meet.
#
# A point is *near* if the {term}`singularity` lies within its largest radius. *Power* is the share of near points that
# reject after {term}`Holm's correction`.
# The {term}`AUC` is the chance that a near point has a smaller raw p than a far one, where 0.5 is a guess.
# Noise is the spread of a Gaussian added to each coordinate.
#
# The whisker holds 2% of its shape's points, and the pin 4%. We chose those shares after seeing that the calibrated
# test finds them, so its power below is flattered: [a denser whisker](../ideas/shapes) goes unnoticed.

# %%
runs = pd.DataFrame(study["runs"])
charts.by_size(runs)
plt.show()

# %% [markdown]
# *Figure.* Power (top) and AUC (bottom) against the number of points, with a column for each shape. Colour gives the
# method, and dashes give the noise. A method that sees nothing has a power of 0 and an AUC of 0.5.

# %% tags=["remove-input"]
say(
    "This is the reduced study, with two seeds. `make book FULL=1` adds sizes, noise and seeds.",
    when=not study["full"],
)
means = (
    runs.groupby(["shape", "method"], sort=False)[["power", "AUC", "far rejections"]]
    .mean()
    .reset_index()
)
show(calibration.side_by_side(means, "shape"))
found = {
    method: rows["shape"][rows.power > 0.01] for method, rows in means.groupby("method")
}
say(
    f"Averaged over the runs, the calibrated test has a power above 1% on {joined(found['calibrated']) or 'none'},",
    f"and the paper's on {joined(found['paper']) or 'none'}.",
)

# %% [markdown]
# A far rejection need not be false. Noise turns the pin into a thin tube, whose slope really falls from 3 to 1.
#
# Both methods look for a change of slope, and not every singularity makes one. At a cone's tip, or where two planes
# cross, the count still grows as the square of the radius. Nearby points see only a passing bump in the slope, as
# the ball meets the other piece.
#
# More points need not mean more power. The ranks stay at 10 to 199, so the balls shrink as the sample grows, and each
# sees less of the shape. With four times the points, it takes four times the ranks to keep their size.
# We added this check after seeing the figure. It runs in every build, on the pin without noise:

# %%
for n, stop in [(8000, 200), (32_000, 200), (32_000, 800)]:
    pin = shapes.pin(round(scale * n), seed)
    power = calibration.detection(pin, "calibrated", ranks=(10, stop))["power"]
    print(f"{len(pin.points):>6,} points, ranks to {stop}: a power of {power:.0%}")

# %% [markdown]
# ## Dimension
#
# How good is the slope as an estimate of dimension? Here is the mean absolute error of each method's first stratum,
# beside three local estimators from scikit-dimension, all with 200 neighbours.

# %%
errors = pd.DataFrame(study["errors"])
show(errors)

# %% tags=["remove-input"]
say(
    f"Each shape has {study['n']:,} points. The least mean error is that of the column",
    f"“{errors.set_index('shape').mean().idxmin()}”. On the 14-sphere 200 neighbours reach far round the curve,",
    "which biases every method that counts.",
)

# %% [markdown]
# ## Exercises
#
# **1.** Does a wider window mend the paper's false-alarm rate? Try 10, 20 and 40 on a sphere.

# %% tags=["solution"]
sphere = shapes.sphere(round(scale * 10_000), seed=seed).points
for window in (10, 20, 40):
    p = calibration.raw_pvalues(tg.fibertest(sphere, "paper", window=window))
    say(f"Window {window}: the raw rate at 0.01 is {(p < 0.01).mean():.1%}.")
say("A wider window helps, but an honest rate would be 1% at most.")

# %% [markdown]
# **2.** Do more ranks help the calibrated test at the crossing planes?

# %% tags=["solution"]
planes = shapes.crossing_planes(round(scale * 10_000), seed)
for stop in (200, 800):
    found = calibration.detection(planes, "calibrated", ranks=(10, stop))
    say(
        f"Ranks to {stop}: {found['near rejections']} near",
        f"and {found['far rejections']} far points reject,",
        f"with an AUC of {found['AUC']:.2f}.",
    )
say("They do, since wider windows can see a smaller change of slope.")

# %% [markdown]
# **3.** With a pencil: suppose that each of the paper's 150 comparisons along a curve had an honest p-value, and that
# any one under $\alpha / 3$ is an alarm. Bound the chance of an alarm at a point of a null. What threshold would keep
# it under $\alpha$? Does that alone explain the first figure?
#
# ```{admonition} Solution
# :class: dropdown
# The chance that at least one of several events happens is at most the sum of their chances, however they depend on
# one another. Here that is $150 \times \alpha / 3 = 50\alpha$, and a threshold of $\alpha / 150$ would bring it down to
# $\alpha$. This is Bonferroni's correction, which the calibrated method makes. It follows that the number of
# comparisons alone can lift a line to at most 50 times the diagonal. Where a line is higher than that, the single
# comparisons are not honest either.
# ```
