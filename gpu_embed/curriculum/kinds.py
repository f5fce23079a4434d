"""The actions, a kind to a file. A file's `offered` lists those that suit a network."""

# Named, not imported: the options list them, and `gpu-embed --help` must not wait for torch.
STAR_KINDS = (
    "spectral",
    "reweigh",
    "propagate",
    "follow",
    "whiten",
    "merge",
)
GRAPH_KINDS = (
    "carry",
    "smooth",
    "line",
    "describe",
    "weigh",
    "tilt",
)
FILTER_KINDS = (
    "popularity",
    "rarity",
    "recency",
    "strength",
    "activity",
    "blur",
    "contrast",
    "resemble",
)
