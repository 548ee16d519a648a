"""What likwid-perfctr and Nsight Compute print."""

MFLOPS, BANDWIDTH = "DP [MFLOP/s]", "Memory bandwidth [MBytes/s]"
CPU = "CPU name:\tExample CPU @ 2.00GHz\nCPU type:\tExample\nCPU clock:\t2.00 GHz\n"
INSTRUCTIONS = "smsp__sass_thread_inst_executed_op_{}_pred_on.sum"


def _ruled(heading, *rows):
    rule = "+" + "+".join("-" * 8 for _ in heading) + "+\n"
    head, *body = ("| " + " | ".join(map(str, row)) + " |\n" for row in (heading, *rows))
    return rule + head + rule + "".join(body) + rule + "\n"


def likwid_region(name, seconds, metrics, group="MEM_DP", event="INSTR_RETIRED_ANY", csv=False):
    """`metrics` has a value for each thread. Without a name there are no markers."""
    count = len(next(iter(metrics.values())))
    threads = [f"HWThread {number}" for number in range(count)]
    info = [
        ["Region Info", *threads],
        ["RDTSC Runtime [s]", *[f"{seconds:.6f}"] * count],
        ["call count", *[10] * count],
    ]
    events = [["Event", "Counter", *threads], [event, "PMC0", *[1000] * count]]
    rows = {"Runtime (RDTSC) [s]": [f"{seconds:.4f}"] * count, **metrics}
    table = [["Metric", *threads], *([key, *values] for key, values in rows.items())]
    sums = [["Metric", "Sum", "Min", "Max", "Avg"], *([f"{key} STAT", 7, 7, 7, 7] for key in rows)]
    if not csv:
        title = f"Region {name}, Group 1: {group}\n" if name else f"Group 1: {group}\n"
        return title + "".join(_ruled(*one) for one in (info, events, table, sums)[not name :])
    title = f"TABLE,Region {name},Group 1" if name else "TABLE,Group 1"
    lines = [
        ["STRUCT", "Info", 3],
        ["CPU name:", "Example CPU @ 2.00GHz"],
        [f"{title} Raw", group, 1],
        *(info if name else ()),
        *events,
        [f"{title} Metric", group, len(rows)],
        *table,
        [f"{title} Metric STAT", group, len(rows)],
        *sums,
    ]
    return "".join(",".join(map(str, line)) + ",,\n" for line in lines)


def likwid(threads=1, **regions):
    """Each region is its seconds, GFLOP/s and GB/s."""
    return CPU + "".join(
        likwid_region(
            name,
            seconds,
            {
                MFLOPS: [flops * 1e3 / threads] * threads,
                BANDWIDTH: [traffic * 1e3] + [0] * (threads - 1),
            },
        )
        for name, (seconds, flops, traffic) in regions.items()
    )


def quoted(*rows):
    return "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in rows)


def ncu(*launches):
    """Each launch is a name, and its metrics as name, unit and value."""
    heading = ("ID", "Process Name", "Kernel Name", "Metric Name", "Metric Unit", "Metric Value")
    rows = (
        (number, "app", name, *metric)
        for number, (name, metrics) in enumerate(launches)
        for metric in metrics
    )
    return "==PROF== Connected to process 7\n" + quoted(heading, *rows)


def ncu_raw(*launches):
    names, units, _ = zip(*launches[0][1], strict=True)
    rows = ((n, name, *(one[2] for one in metrics)) for n, (name, metrics) in enumerate(launches))
    return quoted(("ID", "Kernel Name", *names), ("", "", *units), *rows)


def counts(ns="1,000,000", traffic="500,000,000", fma="1,000,000,000"):
    """By default 1 ms, 500 GB/s and 2 TFLOP/s."""
    return [
        ("gpu__time_duration.sum", "nsecond", ns),
        ("dram__bytes.sum", "byte", traffic),
        (INSTRUCTIONS.format("fadd"), "inst", 0),
        (INSTRUCTIONS.format("fmul"), "inst", 0),
        (INSTRUCTIONS.format("ffma"), "inst", fma),
    ]


# 2 ms at 900 of 1,000 GB/s, and (100 + 50 + 2 * 200) * 1.5 G of 2 * 4,096 * 1.5 G FLOP/s.
ROOFLINE_SET = [
    ("gpu__time_duration.sum", "msecond", "2.00"),
    ("sm__cycles_elapsed.avg.per_second", "cycle/nsecond", "1.50"),
    ("dram__cycles_elapsed.avg.per_second", "Mhz", "800.00"),
    ("dram__bytes.sum.peak_sustained", "Kbyte/cycle", "1.25"),
    ("dram__bytes.sum.per_second", "Gbyte/s", "900.00"),
    ("sm__sass_thread_inst_executed_op_ffma_pred_on.sum.peak_sustained", "inst/cycle", "4,096"),
    (INSTRUCTIONS.format("fadd") + ".per_cycle_elapsed", "inst/cycle", "100.00"),
    (INSTRUCTIONS.format("fmul") + ".per_cycle_elapsed", "inst/cycle", "50.00"),
    ("derived__smsp__sass_thread_inst_executed_op_ffma_pred_on_x2", "inst", "400.00"),
]
