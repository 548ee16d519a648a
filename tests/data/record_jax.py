"""Records jax-gpu.trace.json.gz into the current folder. Needs JAX with a CUDA device."""

import gzip
import tempfile
from pathlib import Path

import jax
import numpy as np


@jax.jit
def layer(matrix: jax.Array) -> jax.Array:
    return jax.numpy.tanh(matrix @ matrix).sum(axis=0)


host_matrix = np.ones((512, 512), dtype=np.float32)
layer(host_matrix).block_until_ready()  # compiles outside the trace

options = jax.profiler.ProfileOptions()
options.python_tracer_level = 0
with tempfile.TemporaryDirectory() as folder:
    with jax.profiler.trace(folder, profiler_options=options):
        for step in range(3):
            with jax.profiler.StepTraceAnnotation("step", step_num=step):
                np.asarray(layer(jax.device_put(host_matrix)))
    trace = gzip.decompress(next(Path(folder).rglob("*.trace.json.gz")).read_bytes())

Path("jax-gpu.trace.json.gz").write_bytes(gzip.compress(trace, mtime=0))
