# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -jupytext.text_representation.jupytext_version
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

# %%
from tokengeo.report.findings import write_record
from tokengeo.report.page import begin
from tokengeo.studies import recovery

begin()
record = recovery.whole_vocabulary(model)
print(record["table"].round(4).to_string(index=False))
print(f"Recorded in {write_record('whole-vocabulary', **record)}")
