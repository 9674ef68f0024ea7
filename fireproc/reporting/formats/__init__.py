"""A writer for each format of `export`: `write(table, path, name)`, for a table that `plain_table` has made."""
