"""What the columns of the tables are made of."""

import pyarrow as pa


def ref(name: str, table: str) -> pa.Field:
    return pa.field(name, pa.int32(), metadata={"ref": table})


def time(name: str) -> pa.Field:
    return pa.field(name, pa.int64(), metadata={"time": "ns"})


TEXT, FLAG, NUMBER = pa.string(), pa.bool_(), pa.float64()
INT, LONG, ADDRESS = pa.int32(), pa.int64(), pa.uint64()
TRACK, STACK, METRIC = ref("track", "tracks"), ref("stack", "stacks"), ref("metric", "metrics")
