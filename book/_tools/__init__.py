"""The builder: it runs, stages and compiles the book's pages. It is not in the wheel."""
