"""Tables, as text, Parquet or a DataFrame."""
