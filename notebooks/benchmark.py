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
# # Benchmarks
#
# `make bench` runs this notebook, and the book's performance page shows what it records. Leave the machine idle.

# %% tags=["parameters"]
model = "gpt2"
probed = "EleutherAI/pythia-70m"
wide = [32_000, 4096]  # the shape of the papers' larger embeddings
sizes = [20_000, 200_000]  # of the clouds in three columns

# %%
from tokengeo_book.page import begin, listed
from tokengeo_book.records import write_record
from tokengeo_book.studies import benchmark

begin()
record = {"hardware": benchmark.hardware(), "code": benchmark.CODE, "model": model}


def run(name, table):
    record[name] = table
    write_record("benchmark", **record)  # after each step, so that stopping loses none
    print(table.round(2).to_string(index=False))


# %%
embeddings = [model, tuple(listed(wide))]
run("counting", benchmark.counting(embeddings + [(n, 3) for n in listed(sizes)]))

# %%
run("candidates", benchmark.candidates(embeddings))

# %%
run("waits", benchmark.waits(model))

# %%
record["probed"] = probed
run("probing", benchmark.probing(probed))

# %%
run("checking", benchmark.checking(model))
