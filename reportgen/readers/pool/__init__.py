"""Reading shards: in this process, in a local pool, or on the workers of a Dask scheduler.

How inputs are cut into shards, and whether those are folded, follows from their sizes alone. Only
where a shard is read depends on the options, so the result never does.
"""
