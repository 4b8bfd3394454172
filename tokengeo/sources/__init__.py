"""From a model, a file or memory to points. `loading.py` picks the reader."""
