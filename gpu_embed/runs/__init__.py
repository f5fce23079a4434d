"""The run folder, its checkpoints, and the running of a trainer to its end.

Format version 2. A file's HASH is the first 16 hexadecimal digits of its SHA-256. `.gpu-embed.lock` is an empty lock
file, and `.gpu-embed-partial/` is scratch space during a save. The manifest, `gpu-embed-run.json`, has these keys:

    format_version  2
    identity        the model's `kind`, the `options` that shape the result, and checksums of the `data` and `labels`
    finished        false while the same command would continue the run
    result          a listing, or null
    checkpoints     listings, newest first

A listing has a `meta` file, a `tensors` file, and `tables` by name, each given by `name`, `bytes` and `sha256`.
The result's tensors are:

    embedding.data        vectors: float32 (nodes, dim). Codes: int64 (planes, words, nodes)
    embedding.id_text     UTF-8; id i lies between `embedding.id_offsets` i and i + 1
    embedding.id_order    from 2,000,000 nodes on, the rows in the order of their ids, for look-up by bisection
    embedding.title_*     the same for titles, if there are any
    embedding.evidence    a bit for each node, as `numpy.packbits` packs them
    data.*                the run's graph, with its edits, as `Graph.bundle` lays it out
    contents.dense        a 64-bit checksum of each fitted vector's edges and features, by which `transform` knows it
    model.*               what the model needs for new rows

In codes, dimension j is bit j mod 64 of word j div 64, and unused bits are 0. Plane 0 marks the negative values, and
planes 1, 2 and 3 mark the magnitudes 1, 2 and 4. One-bit codes have plane 0 alone.
"""
