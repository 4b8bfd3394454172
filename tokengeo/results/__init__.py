"""A test's result, its files, and the answers that it gives.

SciPy is imported where it is used, since it would take longer than a whole cached answer.
"""
