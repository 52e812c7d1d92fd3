package dev.ferro.translate

import com.google.protobuf.ByteString
import dev.ferro.bridge.{Input, MetricSlot, RowChunks}
import dev.ferro.proto
import io.substrait.proto.{ExchangeRel, Rel, RelCommon}
import org.apache.spark.TaskContext
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.physical._
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.ferro.{FrameShuffle, Tasks}
import org.apache.spark.sql.types.{BinaryType, IntegerType}

/** Ends a stage in frames. */
object Exchanges {
  def obstacle(partitioning: Partitioning): Option[String] = partitioning match {
    case _: HashPartitioning | _: RoundRobinPartitioning | _: RangePartitioning | SinglePartition =>
      None
    case other =>
      Some(
        s"${other.getClass.getSimpleName} has no native form. Hash, range and round-robin partitioning have.")
  }

  /** The hash whose remainder is a row's partition. */
  def hash(partitioning: HashPartitioning): Expression =
    if (partitioning.expressions.forall(key => Types.isKnown(key.dataType)))
      new Murmur3Hash(partitioning.expressions)
    else partitioning.partitionIdExpression

  /** Each partition's own rows. */
  def frames(input: Relation, slot: Option[Int] = None): RDD[Array[Byte]] = {
    val exchange = ExchangeRel.newBuilder.setBroadcast(ExchangeRel.Broadcast.newBuilder)
    Tasks.map(write(input, input.output.size, exchange, slot))((_, chunks) => chunks.map(_._2))
  }

  /** All rows in one partition, after `reduce` has been applied to each if there are several. */
  def gather(node: SparkPlan, stage: Stage, reduce: Relation => Relation = identity)(
      source: Stage => Relation): Relation = {
    val input = source(stage)
    if (input.inputs.get.getNumPartitions == 1) input
    else {
      val chunks =
        shuffle(reduce(input), SinglePartition, node, node.metrics -- MetricSlot.Native).readAll()
      read(stage, chunks, input.output, node.metrics - MetricSlot.Time)
    }
  }

  /** Reads a shuffle, whose rows only the engine can count. */
  def read(
      stage: Stage,
      frames: RDD[Array[Byte]],
      columns: Seq[Attribute],
      metrics: Map[String, SQLMetric]): Relation = {
    val counted = metrics.get(MetricSlot.RecordsRead).map(MetricSlot.Rows -> _) ++ metrics
      .get(MetricSlot.Time)
      .map(MetricSlot.Time -> _)
    Relation
      .ofChunks(stage, frames, frames = true, columns)
      .countedIn(stage.slot(counted.toMap, MetricSlot.ShuffleRead))
  }

  def shuffle(
      input: Relation,
      partitioning: Partitioning,
      node: SparkPlan,
      metrics: Map[String, SQLMetric]): FrameShuffle = {
    val (stage, partitions) = (input.stage, partitioning.numPartitions)
    val exchange = ExchangeRel.newBuilder.setPartitionCount(partitions)
    var orderSensitive = false
    val keyed = partitioning match {
      case _ if partitions == 1 =>
        exchange.setBroadcast(ExchangeRel.Broadcast.newBuilder)
        input
      case hashed: HashPartitioning =>
        val (keyed, ordinals) = input.withKeys(Seq(hash(hashed)))
        exchange.setSingleTarget(
          ExchangeRel.SingleBucketExpression.newBuilder.setExpression(
            Expressions.column(ordinals.head)))
        keyed
      case RangePartitioning(order, _) =>
        val (keyed, ordinals) = input.withOrderedKeys(order.map(_.child))
        val bounds = RangeBounds(keyed.project(ordinals.map(keyed.output)), order, partitions, node)
        val options =
          proto.RangeBounds.newBuilder.setRows(ByteString.copyFrom(RowChunks.of(bounds.iterator)))
        order.zip(ordinals).foreach { case (key, ordinal) =>
          options.addKeys(Expressions.sortKey(key, ordinal))
        }
        exchange
          .setPartitionCount(bounds.size + 1)
          .setAdvancedExtension(Stage.enhancement(_.setRangeBounds(options)))
        keyed
      case _ =>
        val id = stage.newInput()
        exchange.setRoundRobin(ExchangeRel.RoundRobin.newBuilder.setExact(true))
        exchange.setAdvancedExtension(
          Stage.enhancement(_.setRoundRobin(proto.RoundRobin.newBuilder.setStart(id))))
        orderSensitive = !node.conf.sortBeforeRepartition
        (if (orderSensitive || input.output.isEmpty) input else inRepeatableOrder(input))
          .bind(id)(_ => Input.longs(Tasks.firstTurn(TaskContext.get(), partitions).toLong))
    }
    val slot = stage.slot(metrics, MetricSlot.ShuffleWrite)
    val chunks = write(keyed, input.output.size, exchange, Some(slot), orderSensitive)
    new FrameShuffle(chunks, exchange.getPartitionCount, node.conf, metrics -- MetricSlot.Native)
  }

  private def write(
      input: Relation,
      columns: Int,
      exchange: ExchangeRel.Builder,
      slot: Option[Int],
      orderSensitive: Boolean = false) = {
    val root = input.next() { (rel, common: RelCommon.Builder) =>
      Rel.newBuilder.setExchange(
        exchange.setInput(rel).setCommon(Relation.emit(common, 0 until columns)))
    }
    val plan = input.stage.plan(root.copy(slot = slot).rel)
    Tasks.map(input.inputs.get, orderSensitive)((_, bindings) => plan.run(bindings.next()))
  }

  /** Spark's order before a round robin, by `UnsafeRow.hashCode`. A retried task repeats it. */
  private def inRepeatableOrder(input: Relation): Relation = {
    val columns = input.output.map(_.newInstance())
    val opaque = columns.map(column =>
      if (Types.isComparable(column.dataType)) column
      else AttributeReference(column.name, BinaryType)())
    val hash = AttributeReference("hash", IntegerType)()
    val values = columns.indices.map(Expressions.column)
    val row = input.stage.function("struct", values, CreateStruct(columns))
    input
      .projectValues(
        values :+ input.stage.function(
          "murmur3",
          Seq(
            input.stage.function("reinterpret", Seq(row), Literal(Array.emptyByteArray)),
            Types.literal(Literal(42))),
          hash),
        columns :+ hash
      )
      .named(opaque :+ hash)
      .sort((hash +: opaque).map(SortOrder(_, Ascending)))
      .named(columns :+ hash)
  }

}
