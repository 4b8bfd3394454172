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
# # Benchmarks
#
# `make bench` runs this notebook, and the book's performance page shows what it records. Leave the machine idle.

# %% tags=["parameters"]
model = "gpt2"
probed = "EleutherAI/pythia-70m"
sizes = [12_564, 50_257, 150_771]  # of the Gaussian clouds
full = False  # adds 250,002 tokens, 502,570 points and a 10 GB probe run

# %%
from tokengeo_book.page import begin, listed
from tokengeo_book.records import write_record
from tokengeo_book.studies import benchmark

begin()
record = {"hardware": benchmark.hardware(), "model": model, "probed": probed}


def run(name, table):
    record[name] = table
    write_record("benchmark", **record)  # after each step, so that stopping loses none
    print(table.round(2).to_string(index=False))


# %%
run("counting", benchmark.counting(model))

# %%
run("whole test", benchmark.whole_test(model))

# %%
run("probing", benchmark.probing(probed))

# %%
run("scaling", benchmark.scaling(listed(sizes) + ([502_570] if full else [])))

# %%
if full:
    run("whole distributions", benchmark.whole_distributions(probed))

# %%
if full:
    run("large vocabulary", benchmark.large_vocabulary("FacebookAI/xlm-roberta-base"))
