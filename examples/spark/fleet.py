"""Convert traces to one Parquet data set on Spark's executors, then query it.

    spark-submit fleet.py --out fleet.parquet host1.dat host2.data ...

Each executor needs the tracemill binary, and must see the traces and the output folder under the same paths.
"""

import argparse
import functools
import subprocess
from collections import defaultdict
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

# Exit status 3: the trace is damaged, and its intact events were converted.
CONVERTED = (0, 3)


def convert(tracemill: str, out: Path, trace: Path) -> str:
    """Adds one trace's parts to `out`, or nothing if it fails. Returns tracemill's messages."""
    command = [tracemill, "convert", "-j1", "--as", "parquet", "-o", str(out), str(trace)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode not in CONVERTED:
        raise RuntimeError(result.stderr)
    return result.stderr


def table(spark: SparkSession, folder: Path) -> DataFrame:
    """Reads a table whose parts may come from different kernels.

    `mergeSchema` refuses a field that has 32 bits in one part and 64 in another, but a union widens it. Parts are named
    part-SCHEMA-..., so those that can be read together are known without opening any.
    """
    by_schema: dict[str, list[str]] = defaultdict(list)
    for part in folder.glob("part-*.parquet"):
        by_schema[part.name.split("-")[1]].append(str(part))
    if not by_schema:
        raise SystemExit(f"no trace has events for {folder}")
    frames = [spark.read.parquet(*parts) for parts in by_schema.values()]
    return functools.reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), frames)


def wakeup_latencies(switches: DataFrame, wakings: DataFrame) -> DataFrame:
    """One row for each time that a task was woken and then got a CPU."""
    off_cpu, woken, on_cpu = range(3)

    def steps(events: DataFrame, task: str, step: int) -> DataFrame:
        return events.select("source", "ts", F.col(task).alias("task"), F.lit(step).alias("step"))

    timeline = steps(switches, "prev_pid", off_cpu).union(steps(wakings, "field_pid", woken))
    timeline = timeline.union(steps(switches, "next_pid", on_cpu))
    by_task = Window.partitionBy("source", "task").orderBy("ts", "step")
    return (
        timeline.withColumn("before", F.lag("step").over(by_task))
        .withColumn("latency_ns", F.col("ts") - F.lag("ts").over(by_task))
        .where((F.col("step") == on_cpu) & (F.col("before") == woken))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Convert traces on the executors, and compare their scheduling.")
    parser.add_argument("--tracemill", default="tracemill", help="the binary on the executors")
    parser.add_argument("--out", type=Path, required=True, help="the folder of tables")
    parser.add_argument("traces", type=Path, nargs="+")
    args = parser.parse_args()
    out = args.out.absolute()
    traces = [trace.absolute() for trace in args.traces]

    # A second, speculative attempt at a conversion would add its rows again.
    spark = SparkSession.builder.appName("tracemill").config("spark.speculation", "false").getOrCreate()
    tasks = spark.sparkContext.parallelize(traces, len(traces))
    print(*tasks.map(functools.partial(convert, args.tracemill, out)).collect(), sep="", end="")

    switches = table(spark, out / "sched.sched_switch")
    latencies = wakeup_latencies(switches, table(spark, out / "sched.sched_waking"))
    counts = switches.groupBy("source").agg(F.count("*").alias("switches"))
    waits = latencies.groupBy("source").agg(F.count("*").alias("wakeups"), F.max("latency_ns").alias("worst_ns"))
    counts.join(waits, "source", "left").orderBy(F.desc("worst_ns")).show(len(traces), truncate=False)
    spark.stop()


if __name__ == "__main__":
    main()
