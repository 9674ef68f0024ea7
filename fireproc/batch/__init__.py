"""A resumable map of a plain function over batches of items, on Dask. It knows nothing about fire."""
