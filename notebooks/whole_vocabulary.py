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
# # Probing every token
#
# `make whole-probe` runs this notebook, and the book shows what it records. If it is stopped, it resumes.

# %% tags=["parameters"]
model = "EleutherAI/pythia-70m"
prefix = ""

# %%
import pandas as pd

from tokengeo_book.page import begin
from tokengeo_book.studies import whole

begin()
record = whole.section_4(model, again=True, prefix=prefix)
print(pd.DataFrame(record["table"]).round(4).to_string(index=False))
print(f"Recorded as {whole.record_name(model)}.json, among the build's records")
