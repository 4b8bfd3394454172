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
# # A planted shape
#
# [Theorem 1](probing-theorem) says that responses copy the tokens' shape. Nobody knows the shape of real tokens, so a
# poor result on them could be the fault of the method or of our idea of the shape. This chapter removes that doubt. We
# overwrite some rows of a real model's {term}`embedding` with a shape that we know, probe those rows, and see what
# comes back. It is a *positive control*: a case in which the method has to work. It also takes up what the probing
# paper leaves to future work, which is to check clusters and {term}`persistent homology` as well as dimension.
#
# The page ran with these parameters:

# %% tags=["parameters"]
model = "EleutherAI/pythia-70m"
token = " river"  # the shapes are planted around it
n = 240  # points in each shape
again = False  # True runs the long trials, instead of showing their record
seed = 0

# %% tags=["set-up"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from ripser import ripser
from transformers import AutoModelForCausalLM

from tokengeo_book.page import begin, say, show
from tokengeo_book.studies import homology, implant_trials, implants

begin()

# %% [markdown]
# ## Planting a circle
#
# `implants.Host` loads a private copy of the model, and chooses a place for us: the token's own point as the `centre`,
# and three random directions at right angles as the `axes`. Each axis is 0.7 times as long as a typical token's
# distance from the mean, so a shape is as large as a good part of the vocabulary, and far from flat in the model's
# eyes. The rows that we overwrite are those of the tokens nearest the mean, which the model hardly ever writes.
#
# Here we plant a circle by hand, and read it with [Option 3](three-options), the whole first distribution.

# %%
host = implants.Host.of(model, token, seed)
circle = implants.shapes(n)["circle"]  # n points, in three coordinates
rows = host.spare[:n]

network = AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32)
head = network.get_output_embeddings()
with torch.no_grad():
    head.weight = torch.nn.Parameter(head.weight.clone())  # some models share one table
    planted = torch.tensor(host.centre + circle @ host.axes, dtype=torch.float32)
    network.get_input_embeddings().weight[rows] = planted
    queries = torch.tensor([[*host.prefix, row] for row in rows])
    probed = network(queries).logits[:, -1].softmax(dim=1).numpy()

assert np.allclose(probed, host.at_once(circle)["Option 3"], atol=1e-3)
print(f"{len(probed)} points, each with {probed.shape[1]:,} probabilities")

# %% [markdown]
# ## Is it still a loop?
#
# We cannot look at so many coordinates, but persistent homology can count the loops among them. Join any two points
# that are within a distance $r$, fill in every triangle, and let $r$ grow. A loop appears at one $r$ and is filled in
# at a larger one, and the stretch between is its *bar*. A true circle has one long bar, while the accidents of a sample
# have short ones. We give distances as shares of the cloud's diameter, and call a bar *long* from 0.1, a length that we
# set knowing the result of an earlier trial. The library is Ripser.py {cite:p}`tralie2018ripser`.

# %%
distances = homology.distances_within(probed)  # as shares of the largest
born, filled = ripser(distances, distance_matrix=True)["dgms"][1].T
lengths = np.sort(filled - born)[::-1]

assert np.allclose(lengths, homology.bars(distances))
print(f"long bars: {lengths[lengths > 0.1].round(2)}")

# %% [markdown]
# Now the same for a figure of eight, which has two loops. The {term}`control` *scrambles* the probed circle, by
# shuffling each coordinate among the points. That keeps the values of every coordinate and destroys the shape, so it
# must have no long bar. (Shuffling whole points would be no control, since it leaves the cloud as it is.)

# %% tags=["remove-input"]
from tokengeo_book.conclusions import prompting
from tokengeo_book.page import keep
from tokengeo_book.page.words import origin
from tokengeo_book.plots import _implants

clouds = {
    "circle": probed,
    "figure of eight": host.at_once(implants.shapes(n)["figure of eight"])["Option 3"],
    "scrambled circle": implant_trials.scrambled(probed, seed),
}
bars = {
    name: homology.bars(homology.distances_within(points))
    for name, points in clouds.items()
}
views = {name: homology.widest_view(points) for name, points in clouds.items()}
_implants.with_bars(views, bars, homology.LONG)
plt.show()

# %% [markdown]
# *Figure.* Above, each cloud under Option 3, seen along its two widest directions, with colour running round the
# planted curve. The model bends the curves, and a flat view can show crossings that are not there. Below, the longest
# bars of the whole cloud; those past the dotted line count as loops.

# %% tags=["remove-input"]
loops = [int((lengths > homology.LONG).sum()) for lengths in bars.values()]
say(prompting.loops(*loops))
keep("planted", loops=loops)

# %% [markdown]
# ## Five shapes, and every option
#
# To the two curves we add a sphere, two flat clusters, and a pinch, which is two spheres that touch at one point. Bars
# also count *clusters* (here, pieces more than a quarter of the diameter apart) and *voids*, such as the inside of a
# sphere. We read each shape with the three options, by our greedy shortcut, and with `"log"`, which takes the
# logarithms of the first probabilities and [has a later chapter](../probing/measurements).
# The control is Option 3, scrambled.

# %% tags=["remove-input"]
run = implant_trials.trials(model, token, n, seed, again=again)
found = pd.DataFrame(run["shapes"])
say(origin(run))
live = found.set_index(["shape", "reading"])["longest loop"]["circle", "Option 3"]
say(
    f"As a check, the record has {live:.2f} for the circle's bar under Option 3,",
    f"and this build found {bars['circle'].max(initial=0):.2f} above.",
    when=run["recorded"],
)
say(
    "Each entry gives **clusters, loops, voids**. A tick means that all three are as planted."
)
show(prompting.counts_by_reading(found))
say(prompting.shapes_back(found))

# %% [markdown]
# The paper's own check is the local dimension. Here is its median for the same clouds, over {term}`ranks <rank>` 4 to
# 15. On so small a sample the estimate is a little off even for the planted points, so compare with that column.

# %% tags=["remove-input"]
dimension = found.pivot_table("dimension", "shape", "reading", sort=False)
show(dimension.reset_index())
say(prompting.dimension_is_weak(found))

# %% [markdown]
# ## Below the bound, and above it
#
# The theorem asks for more than $2d$ readings: three for a circle and five for a sphere. So take only a few of the
# `"log"` coordinates, chosen at random, and look for a *collision*: a point whose nearest neighbour in the readings is,
# on the true shape, over a quarter of the diameter away. We make 100 choices for each number of readings.

# %%
shares = {}
for name in ("circle", "sphere"):
    shape = implants.shapes(n)[name]
    logs = host.at_once(shape)["log"]
    shares[name] = implant_trials.collisions(shape, logs, range(1, 10), 100, seed)
    print(f"{name}:", *(f"{share:.0%}" for share in shares[name]))

# %% tags=["remove-input"]
least = {"circle": 3, "sphere": 5}
_implants.collisions(shares, least)
plt.show()

# %% [markdown]
# *Figure.* How often a random choice of readings makes two far points collide. To the right of its dotted line, a shape
# meets the theorem's bound.

# %% tags=["remove-input"]
for name, count in least.items():
    say(prompting.bound(name, count, shares[name][count - 1], shares[name][count]))

# %% [markdown]
# A collision above the bound does not contradict the theorem. It says that two far points are never read as exactly
# equal, and not that they are read as farther apart than the gaps in our sample. The coarser the sample, the more
# readings it takes to keep them so.
#
# (why-option-1-loses-loops)=
# ## What Option 1 does to a loop
#
# Option 1 is the one that the paper uses most, and it has 90 readings where a circle needs three. But with our
# greedy shortcut it breaks [two of the theorem's assumptions](theorem-and-experiment). *Choosing* the likeliest token
# is a jump, and *sorting* the probabilities makes creases. Which of them matters?

# %% tags=["remove-input"]
responses = np.array(run["arcs"]["responses"])
_implants.arcs(circle[:, :2], np.array(run["arcs"]["points"]), responses)
plt.show()

# %% [markdown]
# *Figure.* The circle, with one colour for each different response that the model wrote. On the right are the same
# points under Option 1, and grey lines join those that are next to each other on the circle.

# %% [markdown]
# We can remove each suspect in turn. `feedback="expected"` feeds back the mean of all tokens' points, weighted by their
# probabilities, so nothing is chosen. *Unsorted* reads the same three tokens for every point, namely those that are
# likeliest at that position after the central token. And with $m = 1$, nothing is fed back at all. The *longest step*
# is between two points that are next to each other on the circle, as a share of the diameter.

# %% tags=["remove-input"]
variants = pd.DataFrame(run["variants"])
show(variants)
say(f"The model wrote {responses.max() + 1} different responses along the circle.")
say(prompting.suspects(variants))

# %% [markdown]
# A long step can be a true cut, or a smooth stretch that is too steep for our sample. To tell which, plant more points
# inside the longest step, and then more inside the longest of those. A cut stays as long as it was, and a stretch
# shrinks.

# %% tags=["remove-input"]
from tokengeo_book.plots import charts

zoom = pd.DataFrame(run["zoom"])
named = zoom.assign(feedback=zoom.feedback + ", m = " + zoom.m.astype(str))
charts.lines(named, "points round the circle", "longest step", "feedback")
plt.show()

# %% [markdown]
# *Figure.* The longest step under Option 1, as that part of the circle is sampled eight times more
# finely, three times over.

# %% tags=["remove-input"]
say(prompting.cut_or_stretched(zoom))

# %% [markdown]
# A true cut comes from our greedy shortcut. The paper [counts over many sampled responses](estimating-probabilities),
# and the probabilities that those counts estimate have no jumps. [The next chapter](../probing/repeats) tries that.
#
# ## Real families
#
# Do real tokens form loops? The weekdays and the months come round again, while the years from 1950 to 2019 do not. For
# each family we ask how many members have the one before or after as their nearest in the family, and how long its
# longest loop's bar is. The control is the mean over 20 sets of as many random tokens, in the embedding.

# %% tags=["remove-input"]
families = pd.DataFrame(run["families"])
show(families)
say(prompting.families(families))

# %% [markdown]
# ## Exercises
#
# **1.** Shrink the circle to a hundredth of its size. Close to one point a smooth map is nearly linear, so what should
# the copy look like? Compare the longest bar with the one above, and with a true circle's 0.87.

# %% tags=["solution"]
small = host.at_once(circle / 100)["Option 3"]
bar = homology.bars(homology.distances_within(small)).max(initial=0)
say(
    f"The bar is now {bar:.2f}. A linear map turns a circle into an ellipse, whose bar",
    "depends on how thin it is. The bends of the large copy are gone, but the model",
    "still stretches one direction more than another.",
)

# %% [markdown]
# **2.** Plant three quarters of the circle, which is an arc and has no loop. Does a long bar appear all the same? Is
# that the model's doing?

# %% tags=["solution"]
arc = circle[: 3 * n // 4]
for name, points in {"planted": arc, "log": host.at_once(arc)["log"]}.items():
    bar = homology.bars(homology.distances_within(points)).max(initial=0)
    say(f"The longest bar of the {name} arc is {bar:.2f}.")
say(
    "The planted arc has one already: as r grows, its ends join before its middle",
    "fills. A long bar alone does not prove a closed curve. That is why the section",
    "on Option 1 also looks at the longest step.",
)

# %% [markdown]
# **3.** With a pencil. Let a model give two tokens the probabilities $P_1 = \tfrac13 + \tfrac16 \cos t$ and $P_2 =
# \tfrac13 - \tfrac16 \cos t$ at the point of a circle with angle $t$, and let a third reading be $\sin t$. Show that
# the three readings copy the circle. What is left if the first two are sorted by size?
#
# ```{admonition} Solution
# :class: dropdown
# The readings give $\cos t$ and $\sin t$, and so $t$. Sorted, the first two become $\tfrac13 \pm \tfrac16 |\cos t|$,
# which are the same at $t$ and at $\pi - t$, as $\sin t$ is. So the circle is folded onto a half circle, and the loop
# is gone. Sorting *can* destroy a loop, then, but only where the model has such a symmetry. Without one, it leaves a
# crease wherever two probabilities change places, and a creased loop is still a loop.
# ```
