package dev.ferro.translate

import dev.ferro.bridge.{FrameBuilder, JvmOperator}
import dev.ferro.exec.{FerroOperator, NativeSource}
import dev.ferro.proto
import dev.ferro.proto.Pack.Packing
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.python._
import org.apache.spark.sql.execution.python.ferro.{ArrowWorker, FrameQueue, PythonCall}
import org.apache.spark.sql.ferro.Tasks
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.{BinaryType, DataType, IntegerType, NullType, StructType}
import org.apache.spark.sql.vectorized.{ColumnarBatch, ColumnVector}

/**
 * Operators that call Python. One plan packs what the worker takes and another reads on from what
 * it gives, since Spark may feed the worker from a thread of its own.
 */
object PythonUdfs {
  private val PieceBytes = 1 << 20

  /** The number of the engine's piece that holds a frame. */
  private val Kept = 0
  private val PieceColumns =
    Seq(AttributeReference("piece", IntegerType)(), AttributeReference("bytes", BinaryType)())

  def unapply(plan: SparkPlan): Boolean = plan match {
    case _: BatchEvalPythonExec | _: ArrowEvalPythonExec => true
    case _: MapInBatchExec | _: FlatMapGroupsInPandasExec => true
    case _ => false
  }

  def obstacle(plan: SparkPlan): Option[String] = plan match {
    case eval: EvalPythonExec if !PythonCall.values(eval).forall(_.deterministic) =>
      Some("An argument is not deterministic. Compute it in a column first.")
    case _: BatchEvalPythonExec => None
    case _: MapInBatchExec
        if Captured.isFlagged(plan) || plan.productIterator.exists(_.isInstanceOf[Some[_]]) =>
      Some("It has a barrier or a resource profile. Leave those out if the function allows.")
    case _ =>
      val (call, sent) = PythonCall.of(plan)
      if (fitsArrow(sent.map(_.dataType) ++ call.results, plan.conf)) None
      else
        Some(
          "A type has no native form in Arrow, or spark.sql.execution.arrow.useLargeVarTypes is set. Pass plain types.")
  }

  private def fitsArrow(types: Seq[DataType], conf: SQLConf) =
    !conf.arrowUseLargeVarTypes && types.forall(t => Types.isKnown(t) && t != NullType)

  def apply(node: FerroOperator, stage: Stage, needed: Option[AttributeSet]): Relation = {
    val upstream = new Stage(node.conf)
    val (frames, output) = upstream.within(None, node.metrics)(node.spark match {
      case eval: EvalPythonExec => scalar(eval, upstream, needed)
      case other => (table(other, upstream), other.output)
    })
    stage.runsBesideSpark()
    Relation.ofChunks(stage, frames, frames = true, output)
  }

  /** The other columns wait as frames, to which the results are added. */
  private def scalar(eval: EvalPythonExec, stage: Stage, needed: Option[AttributeSet]) = {
    val kept = eval.child.output.filter(column => needed.forall(_.contains(column)))
    val values = PythonCall.values(eval)
    val arguments = values.map(Alias(_, "argument")())
    val input = NativeSource(eval.child, stage, Some(AttributeSet(kept ++ values)))
      .project(kept ++ arguments)
    val options = (eval match {
      case _: BatchEvalPythonExec =>
        batches(Packing.ROWS, (stage.batchSize.toLong, PieceBytes.toLong))
      case _ => streamed(Packing.ARROW, eval.conf)
    }).setKept(columns(kept.indices)).setSent(columns(values.indices.map(_ + kept.size)))
    val worker: Iterator[Array[Byte]] => Iterator[InternalRow] = eval match {
      case _: BatchEvalPythonExec => rowWorker(eval, arguments, stage.batchSize).rows _
      case _ =>
        val arrow = new ArrowWorker(PythonCall.of(eval)._1, eval)
        arrow(_).flatMap(batch => Iterator.range(0, batch.numRows).map(batch.getRow))
    }
    val schema = StructType(eval.schema.takeRight(eval.resultAttrs.size).toVector)
    val frames = Tasks.map(pack(input, options)) { (_, pieces) =>
      val (queue, builder) = (new FrameQueue(PieceColumns.size), new FrameBuilder(schema))
      val results = worker(pieces.flatMap { piece =>
        if (piece.getInt(0) != Kept) Some(piece.getBinary(1))
        else {
          queue.add(piece.asInstanceOf[UnsafeRow])
          None
        }
      })
      Iterator
        .continually(results)
        .takeWhile(_.hasNext)
        .map(builder.joined(queue.remove().getBinary(1), _))
    }
    (frames, kept ++ eval.resultAttrs)
  }

  /** Spark's own operator, over the arguments alone. */
  private def rowWorker(eval: EvalPythonExec, arguments: Seq[Alias], batchSize: Int) = {
    def bound(e: Expression): Expression = e match {
      case _: PythonUDF | _: NamedArgumentExpression => e.mapChildren(bound)
      case _ => arguments.find(_.child.semanticEquals(e)).get.toAttribute
    }
    val udfs = eval.udfs.map(bound(_).asInstanceOf[PythonUDF])
    JvmOperator(arguments.map(_.toAttribute), batchSize)(
      BatchEvalPythonExec(udfs, eval.resultAttrs, _))
  }

  /** A function from batches or groups to any number of rows, which come as one struct. */
  private def table(plan: SparkPlan, stage: Stage) = {
    val (call, sent) = PythonCall.of(plan)
    val grouped = call.kind == PythonCall.Grouped
    val (input, keys) = NativeSource(plan.children.head, stage)
      .withOrderedKeys(plan.requiredChildOrdering.head.map(_.child))
    val options =
      if (grouped) streamed(Packing.ARROW, plan.conf, grouped).setGroupKeys(columns(keys))
      else streamed(Packing.ARROW_STRUCT, plan.conf)
    options.setSent(columns(sent.collect { case a: Attribute => input.expressions.ordinal(a) }))
    val (worker, schema, rows) = (new ArrowWorker(call, plan), plan.schema, stage.batchSize)
    Tasks.map(pack(input, options)) { (_, pieces) =>
      val builder = new FrameBuilder(schema)
      val results =
        if (grouped && !pieces.hasNext) Iterator.empty else worker(pieces.map(_.getBinary(1)))
      results.flatMap { batch =>
        val fields = Array.tabulate[ColumnVector](schema.size)(batch.column(0).getChild)
        builder.frames(new ColumnarBatch(fields, batch.numRows), rows)
      }
    }
  }

  /** The messages of record batches that `toPandas` collects, if the types allow. */
  def arrowBatches(input: Relation, conf: SQLConf): Option[RDD[Array[Byte]]] =
    Some(input).filter(_ => fitsArrow(input.output.map(_.dataType), conf)).map { _ =>
      val options = batches(Packing.ARROW, (conf.arrowMaxRecordsPerBatch.toLong, 64L << 20))
      Tasks
        .map(pack(input, options.setSent(columns(input.output.indices))))((_, pieces) =>
          pieces.map(_.getBinary(1)))
        .setName("Ferro's Arrow batches")
    }

  /** The most rows, which are any number unless positive, and the most bytes. */
  private def batches(packing: Packing, limit: (Long, Long)) = proto.Pack.newBuilder
    .setPacking(packing)
    .setRows(if (limit._1 > 0) limit._1 else Long.MaxValue)
    .setBytes(limit._2)
    .setPieceBytes(Int.MaxValue)

  private def streamed(packing: Packing, conf: SQLConf, grouped: Boolean = false) =
    batches(packing, ArrowWorker.limit(conf, grouped)).setPieceBytes(PieceBytes)

  private def columns(ordinals: Seq[Int]) =
    ordinals.foldLeft(proto.Columns.newBuilder)(_.addColumns(_))

  private def pack(input: Relation, options: proto.Pack.Builder) =
    input.extend(PieceColumns)(_.setPack(options)).rows
}
