"""Files, frames and datasets, read into the values of `data`."""
