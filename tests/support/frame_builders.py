"""PresentMon files from a list of frame times."""

HEADER = (
    "Application,ProcessID,SwapChainAddress,SyncInterval,PresentMode,CPUStartTime,FrameTime,"
    "CPUBusy,CPUWait,GPULatency,GPUTime,GPUBusy,DisplayLatency\n"
)


def presents(times, *, cpu=2, gpu=3, sync=0, name="game.exe", pid=7, dropped=(), start=0):
    """Rows without a header. Times are milliseconds, and a frame is shown as the next begins."""
    lines = []
    for number, time in enumerate(times):
        own_cpu, own_gpu = (busy(time) if callable(busy) else busy for busy in (cpu, gpu))
        shown = "NA" if number in dropped else time
        lines.append(
            f"{name},{pid},0x{pid}A,{sync},Hardware: Independent Flip,{start},{time},"
            f"{own_cpu},{time - own_cpu},0,{own_gpu},{own_gpu},{shown}\n"
        )
        start += time
    return "".join(lines)


def capture(times, **options):
    return HEADER + presents(times, **options)
