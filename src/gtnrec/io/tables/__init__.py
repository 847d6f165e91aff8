"""Opening any source, in any format, as one DuckDB table. `sources.open_table` is the way in."""
