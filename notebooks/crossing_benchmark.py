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
# # The benchmark of crossings, in full
#
# This notebook scores every point of the six settings, on seeds that played no part in choosing the rule. The book
# shows what it records.

# %% tags=["parameters"]
seeds = [1, 2, 3]
scale = 1.0

# %%
import os
import tempfile
from unittest.mock import patch

from tokengeo._util.parallel import CORES
from tokengeo_book.page import begin, listed
from tokengeo_book.records import write_record
from tokengeo_book.studies import crossings

begin()
# An empty cache, so that the times include the search for neighbours.
with (
    tempfile.TemporaryDirectory() as empty,
    patch.dict(os.environ, TOKENGEO_CACHE=empty),
):
    runs = crossings.timed(listed(seeds), scale)
print(runs.round(3).to_string(index=False))
print(f"Recorded in {write_record('crossing-benchmark', cores=CORES, runs=runs)}")
