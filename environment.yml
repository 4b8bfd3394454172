# conda env create -f environment.yml && conda activate tokengeo && make setup
name: tokengeo
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - make
  - pip
  # jupyter-book, jupytext, papermill, torch, transformers, numpy, scipy, pandas, seaborn and the rest of
  # pyproject.toml, at the same pinned versions as in .venv.
  - pip:
      - --constraint constraints.txt
      - --editable .[book,dev]
variables:
  TOKENGEO_CONDA: "1"  # tells make to use this environment instead of .venv
