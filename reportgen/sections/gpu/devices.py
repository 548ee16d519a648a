"""GPU work: busy time, kernels and transfers."""

from reportgen.sections.blocks import Absent, Block, Column, Section, Table
from reportgen.sections.context import Context

_DEVICES = (
    Column("name", "Device", "A device that did work", "word"),
    Column("model", "Model", "As the input names it"),
    Column("busy_s", "Busy", "Time in which at least one kernel or transfer ran", "s"),
    Column("busy_share", "Busy %", "Busy time as a share of the elapsed time", "share", bar=True),
)
_KERNELS = (
    Column("name", "Kernel", "A function that ran on a device", "name"),
    Column("time_s", "Time", "Summed over all launches, streams and devices", "s"),
    Column("share", "Time %", "As a share of all kernel time", "share", bar=True),
    Column("calls", "Launches", "How often it ran", "count"),
    Column("mean_s", "Mean", "The mean duration of a launch", "s"),
    Column("max_s", "Longest", "The longest launch", "s"),
)
_TRANSFERS = (
    Column("kind", "Kind", "From and to: H is the host, D a device, P a peer device", "word"),
    Column("calls", "Count", "How many transfers there were", "count"),
    Column("time_s", "Time", "Their summed duration", "s"),
    Column("bytes", "Size", "Their summed size", "bytes"),
    Column("rate", "Rate", "Size divided by time", "bytes/s"),
)


def section(context: Context) -> Section | Absent:
    devices, kernels, transfers = map(context.table, ("devices", "kernels", "transfers"))
    if not len(devices):
        return Absent("GPU", "torch.profiler.profile(activities=[CPU, CUDA])")
    blocks: list[Block] = [Table("devices", "Devices", _DEVICES, devices)]
    if len(kernels):
        share = kernels["time_s"] / (kernels["time_s"].sum() or float("nan"))
        blocks.append(Table("kernels", "Kernels", _KERNELS, kernels.assign(share=share), 12))
    if len(transfers):
        rate = transfers["bytes"].astype(float) / transfers["time_s"].where(transfers["time_s"] > 0)
        blocks.append(Table("transfers", "Transfers", _TRANSFERS, transfers.assign(rate=rate)))
    guide = (
        "Streams run side by side, so a device's busy time can be less than the sum of its "
        "kernels. A device that is seldom busy waits for the host."
    )
    return Section("devices", "GPU", guide, blocks)
