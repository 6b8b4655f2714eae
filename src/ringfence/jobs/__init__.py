"""Tag, count and hull over batches of rows, for the commands, data frames and Dask alike."""
