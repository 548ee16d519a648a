"""Writes a synthetic Nsight Systems export: kernels, as many launch calls, and NVTX ranges."""

import argparse
import sqlite3
from contextlib import closing
from pathlib import Path

PROCESS = (1 << 48) + (4242 << 24)
THREAD = PROCESS + 4242
KERNEL_NAMES = 200
KERNELS_PER_RANGE = 10

# The columns of an export of version 2025.3, each with its value in row `i`.
TABLES = {
    "CUPTI_ACTIVITY_KIND_KERNEL": (
        "start=i*20000+9000 end=i*20000+10000+i*7919%9000 deviceId=0 contextId=1 "
        f"greenContextId=NULL streamId=7+i%4 correlationId=i+1 globalPid={PROCESS} "
        f"demangledName=i%{KERNEL_NAMES}+1 shortName=i%{KERNEL_NAMES}+1 "
        f"mangledName=i%{KERNEL_NAMES}+1 launchType=1 cacheConfig=1 registersPerThread=32+i%5 "
        "gridX=1+i%1000 gridY=1 gridZ=1 blockX=256 blockY=1 blockZ=1 staticSharedMemory=i%2*4096 "
        "dynamicSharedMemory=0 localMemoryPerThread=0 localMemoryTotal=127401984 gridId=i "
        "sharedMemoryExecuted=32768 graphNodeId=NULL sharedMemoryLimitConfig=0"
    ),
    "CUPTI_ACTIVITY_KIND_RUNTIME": (
        f"start=i*20000+1000 end=i*20000+6000 eventClass=0 globalTid={THREAD} correlationId=i+1 "
        "nameId=0 returnValue=0 callchainId=NULL"
    ),
    "NVTX_EVENTS": (
        f"start=i*20000 end=(i+{KERNELS_PER_RANGE})*20000-500 eventType=59 rangeId=NULL "
        f"category=NULL color=NULL text='aten::op'||(i%70)||','||char(32)||'op_id'||char(32,61,32)"
        f"||i globalTid={THREAD} endGlobalTid=NULL textId=NULL domainId=0 uint64Value=NULL "
        "int64Value=NULL doubleValue=NULL uint32Value=NULL int32Value=NULL floatValue=NULL "
        "jsonTextId=NULL jsonText=NULL binaryData=NULL"
    ),
}


def write_export(path: Path, kernels: int) -> None:
    partial = path.with_suffix(".tmp")
    partial.unlink(missing_ok=True)
    names = ["cudaLaunchKernel_v7000", *(f"void step<{n}>(float*)" for n in range(KERNEL_NAMES))]
    with closing(sqlite3.connect(partial)) as database, database:
        database.execute("CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT)")
        database.executemany("INSERT INTO StringIds VALUES (?, ?)", enumerate(names))
        for table, columns in TABLES.items():
            step = KERNELS_PER_RANGE if table == "NVTX_EVENTS" else 1
            pairs = (column.split("=") for column in columns.split())
            values = ", ".join(f'{value} AS "{name}"' for name, value in pairs)
            database.execute(
                f"CREATE TABLE {table} AS WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL "
                f"SELECT i + {step} FROM n WHERE i + {step} < {kernels}) SELECT {values} FROM n"
            )
    partial.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the file to write")
    parser.add_argument("--kernels", type=int, default=1_000_000, help="default: %(default)s")
    arguments = parser.parse_args()
    write_export(arguments.output, arguments.kernels)


if __name__ == "__main__":
    main()
