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
# # Smooth models of an embedding
#
# This notebook fits Gaussian mixtures to a model's tokens, samples them, and tests every point of each sample. The book
# shows what it records.

# %% tags=["parameters"]
model = "gpt2"
clusters = [1, 30, 300, 1000]
seed = 0

# %%
import tokengeo as tg
from tokengeo_book.page import begin, listed
from tokengeo_book.records import write_record
from tokengeo_book.studies import survivors

begin()
table = survivors.smooth_models(tg.load(model), listed(clusters), seed)
print(table.round(4).to_string(index=False))
print(
    f"Recorded in {write_record('smooth-models', model=model, seed=seed, table=table)}"
)
