"""The output of perf stat, and profiles that carry events."""

from builders import perf_sample

from reportgen.model.columns import make_table

# Of 1,000 cycles: retiring 30 %, bad speculation 5 %, front end 10 %, memory 40 %, core 15 %.
KUNPENG = {
    "cpu_cycles": 1000,
    "inst_retired": 1200,
    "inst_spec": 1400,
    "fetch_bubble": 400,
    "exe_stall_cycle": 550,
    "mem_stall_anyload": 350,
    "r7005": 50,
    "mem_stall_l1miss": 250,
    "mem_stall_l2miss": 200,
    "ase_spec": 280,
}


def stat_text(counts, elapsed=2.0, command="./app"):
    """A value may be text, with its unit."""
    lines = "".join(
        f"{value:>23} {name}\n" if isinstance(value, str) else f"{value:18,}      {name}\n"
        for name, value in counts.items()
    )
    title = f"\n Performance counter stats for '{command}':\n\n"
    return f"{title}{lines}\n{elapsed:18.9f} seconds time elapsed\n\n"


def stat_intervals(*intervals, length=1.0):
    return "".join(
        f"{number * length:16.9f},{value},,{name},1000,100.00,,\n"
        for number, counts in enumerate(intervals, 1)
        for name, value in counts.items()
    )


def slots(retiring, speculation, frontend, backend, **more):
    names = ("retiring", "bad-spec", "fe-bound", "be-bound")
    shares = dict(zip(names, (retiring, speculation, frontend, backend), strict=True))
    shares |= {name.replace("_", "-"): value for name, value in more.items()}
    return {f"topdown-{name}": value for name, value in shares.items()}


def two_phases(start=5000.0):
    """`fast` runs for 10 ms at a CPI of 0.5, and then `slow` of another module at 4."""
    phases = (
        ("fast", "/opt/app", {"cycles": 1000, "instructions": 2000} | slots(80, 5, 5, 10)),
        ("slow", "/opt/libm.so", {"cycles": 1000, "instructions": 250} | slots(10, 0, 10, 80)),
    )
    return "".join(
        perf_sample(f"main;{name}", time, period=count, event=event, module=module)
        for phase, (name, module, counts) in enumerate(phases)
        for time in (start + (10 * phase + step) / 1000 for step in range(10))
        for event, count in counts.items()
    )


def with_span_counts(trace, counts):
    """`counts` are cycles and instructions by the name of a span."""
    names = ("PAPI_TOT_CYC", "PAPI_TOT_INS")
    metrics = [trace.builder.metric(name, "count", sampled=False) for name in names]
    run = trace.run()
    functions = run["functions"]["name"].to_pylist()
    values = [
        (span, metric, value)
        for span, function in enumerate(run.span_functions)
        for metric, value in zip(metrics, counts.get(functions[function], (0, 0)), strict=True)
    ]
    columns = dict(zip(("span", "metric", "self"), zip(*values, strict=True), strict=True))
    return run.with_tables(span_values=make_table("span_values", columns))
