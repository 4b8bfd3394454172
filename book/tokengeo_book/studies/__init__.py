"""The book's experiments. Each returns a table, which a notebook shows. They need the `notebooks` extra."""
