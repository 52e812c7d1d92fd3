"""A micro-batch runs natively around its state, and its checkpoint serves either engine."""

import pytest
import servers
from differential import settings
from pyspark.sql import functions as F

SCHEMA = "id long, shop int, time timestamp, note string"


def events(spark, batch):
    """Some ids come again in the next batch, and some rows are too late for a watermark."""
    return spark.range(batch * 900, batch * 900 + 1000, 1, 2).selectExpr(
        "id",
        "int(nullif(id % 7, 3)) AS shop",
        "timestamp_seconds(IF(id % 50 = 0, 1, id + 1)) AS time",
        "concat('note ', id % 11) AS note",
    )


def marked(stream):
    return stream.withWatermark("time", "10 seconds")


def shops(stream):
    return stream.sparkSession.range(5).selectExpr("int(id) AS shop", "id * 2 AS floor")


QUERIES = {
    "stateless": ("append", lambda s: s.selectExpr("id * 2", "upper(note)").where("id % 3 > 0")),
    "static join": ("append", lambda s: s.join(shops(s).hint("merge"), "shop", "left")),
    "aggregate": ("update", lambda s: s.groupBy("shop").agg(F.avg("id"), F.max("note"))),
    "window": ("append", lambda s: marked(s).groupBy(F.window("time", "1 minute"), "shop").count()),
    "session": (
        "append",
        lambda s: marked(s).groupBy(F.session_window("time", "8 seconds"), "shop").count(),
    ),
    "distinct": ("append", lambda s: s.dropDuplicates(["id"]).selectExpr("upper(note)", "id")),
    "state under a join with nothing": (
        "append",
        lambda s: (
            s.dropDuplicates(["id"])
            .join(shops(s).where("floor < 0"), "shop")
            .select("id")
            .union(s.select("id"))
        ),
    ),
    "two streams": ("append", lambda s: s.join(s.selectExpr("id + 500 AS id", "note n"), "id")),
}


def follow(spark, folder, mode, query, runtimes):
    """Restarts the query for each batch of files. Gives its rows, input counts and plans."""
    rows, counts, plans = [], [], []
    for batch, runtime in enumerate(runtimes):
        with settings(spark, {"spark.ferro.runtime": runtime, "spark.ferro.batchSize": "64"}):
            events(spark, batch).write.mode("append").parquet(str(folder / "in"))
            stream = query(spark.readStream.schema(SCHEMA).parquet(str(folder / "in"))).writeStream
            stream = stream.outputMode(mode).option("checkpointLocation", str(folder / "state"))
            stream = stream.foreachBatch(lambda frame, _: rows.extend(map(str, frame.collect())))
            running = stream.start()
            running.processAllAvailable()
            running.stop()
            counts.append(sum(progress["numInputRows"] for progress in running.recentProgress))
            plans.append(running._jsq.explainInternal(False))
    return sorted(rows), counts, plans


@pytest.mark.parametrize("name", QUERIES)
def test_a_checkpoint_resumes_with_the_switch_either_way(spark, tmp_path, name):
    with settings(spark, {"spark.sql.shuffle.partitions": "2"}):
        expected = follow(spark, tmp_path / "a", *QUERIES[name], ["default"] * 3)
        actual = follow(spark, tmp_path / "b", *QUERIES[name], ["native", "default", "native"])
    assert actual[0]
    assert actual[:2] == expected[:2]
    assert ["Ferro" in plan for plan in actual[2]] == [True, False, True]
    assert "SortMergeJoin" not in actual[2][0]


def test_the_work_in_foreach_batch_is_native(spark, tmp_path):
    events(spark, 0).write.json(str(tmp_path / "in"))
    seen = []

    def work(frame, _):
        latest = frame.agg(F.count("shop"), F.max("time").cast("string"))
        seen.extend([tuple(latest.collect()[0]), latest._jdf.queryExecution().toString()])

    stream = spark.readStream.schema(SCHEMA).json(str(tmp_path / "in")).writeStream
    stream.foreachBatch(work).trigger(availableNow=True).start().awaitTermination()
    assert seen[0] == (857, "1970-01-01 00:16:40")
    assert "FerroHashAggregate" in seen[1]


def test_a_continuous_query_stays_on_spark(spark):
    stream = spark.readStream.format("rate").option("numPartitions", 1).load().where("value >= 0")
    sink = stream.writeStream.format("memory").queryName("ticks")
    running = sink.trigger(continuous="100 milliseconds").start()
    try:
        servers.wait_for(lambda: spark.table("ticks").take(1))
        assert "Ferro" not in running._jsq.explainInternal(False)
    finally:
        running.stop()
