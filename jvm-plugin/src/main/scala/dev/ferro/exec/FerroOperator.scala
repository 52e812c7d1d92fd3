package dev.ferro.exec

import dev.ferro.bridge.Input
import dev.ferro.bridge.MetricSlot._
import dev.ferro.convert.Verdict
import dev.ferro.translate.{Operators, PythonUdfs, Relation, Scans, Stage}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet, Expression, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.joins._
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.execution.python.BatchEvalPythonExec
import org.apache.spark.sql.execution.window.WindowExec
import org.apache.spark.sql.ferro.{FrameShuffle, Shims, Tasks}

/**
 * One of Spark's operators, run natively. It keeps Spark's own node, over the same children, so it
 * has that node's output and partitioning, and equals another exactly when Spark's would.
 *
 * @param withSubqueries
 *   those of the node's expressions that hold a subquery, where Spark's rules can find them
 */
final case class FerroOperator(spark: SparkPlan, withSubqueries: Seq[Expression])
    extends Fused
    with Shims.OfStream {
  override def nodeName: String = "Ferro" + FerroOperator.name(spark)

  override def children: Seq[SparkPlan] = spark.children
  override def output: Seq[Attribute] = spark.output
  override def outputPartitioning: Partitioning = spark.outputPartitioning

  /** A hash table gives no order, and a join that spills loses the one that it had. */
  override def outputOrdering: Seq[SortOrder] = spark match {
    case _: BaseAggregateExec | _: ShuffledHashJoinExec => Nil
    case _ => spark.outputOrdering
  }

  private def jvmExpressions = Verdict.of(this).toSeq.flatMap(_.jvmExpressions)

  override lazy val metrics: Map[String, SQLMetric] =
    metricsNamed(Rows +: Time +: jvmExpressions.take(1).map(_ => JvmTime): _*) ++ (spark match {
      case Scans() =>
        metricsNamed(Bytes, PrunedRowGroups, RowsDroppedEarly, SplitsReadBySpark, JvmRows) ++
          Seq(spark).collect { case files: FileSourceScanExec => files.driverMetrics }.flatten
      case _: BatchEvalPythonExec => metricsNamed(JvmRows)
      case PythonUdfs() => metricsNamed(JvmRows) ++ spark.metrics
      case _: BaseAggregateExec | _: SortExec | _: WindowExec | _: ShuffledHashJoinExec |
          _: CartesianProductExec =>
        metricsNamed(PeakMemory, Spill, JvmRows)
      case _: TakeOrderedAndProjectExec | _: CollectLimitExec =>
        metricsNamed(JvmRows) ++ FrameShuffle.metrics(sparkContext)
      case _ if spark.expressions.forall(_.isInstanceOf[Attribute]) => Map.empty
      case _ => metricsNamed(JvmRows)
    })

  def awaitSubqueries(): Unit = {
    prepare()
    waitForSubqueries()
  }

  override def relation(stage: Stage, needed: Option[AttributeSet]): Relation = {
    awaitSubqueries()
    val index = if (spark.expressions.forall(_.deterministic)) None else Some(stage.newInput())
    val translated = stage.within(index, metrics)(Operators(this, stage, needed))
    val indexed = index.fold(translated)(translated.bind(_)(Input.PartitionIndex(_)))
    // A scan counts its own rows, since it does the work of any filter above it too.
    if (Scans.unapply(spark)) indexed else indexed.countedIn(stage.slot(metrics))
  }

  /** A limit runs only as many partitions as it needs. */
  override def executeCollect(): Array[InternalRow] = spark match {
    case _: CollectLimitExec =>
      val rows = Tasks.labelled(sparkContext)(spark.executeCollect())
      metrics(Rows).set(rows.length.toLong)
      val execution = sparkContext.getLocalProperty(SQLExecution.EXECUTION_ID_KEY)
      metric.SQLMetrics.postDriverMetricUpdates(sparkContext, execution, Seq(metrics(Rows)))
      rows
    case _ => super.executeCollect()
  }

  override protected def withNewChildrenInternal(newChildren: IndexedSeq[SparkPlan]): SparkPlan =
    FerroOperator.of(spark.withNewChildren(newChildren))

  override def mapExpressions(f: Expression => Expression): this.type = {
    val mapped = spark.mapExpressions(f)
    val result = if (mapped eq spark) this else FerroOperator.of(mapped)
    result.copyTagsFrom(this)
    result.asInstanceOf[this.type]
  }

  override protected def doCanonicalize(): SparkPlan = FerroOperator.of(spark.canonicalized)

  override def simpleString(maxFields: Int): String = {
    val details = spark.simpleString(maxFields).dropWhile(_ == '!').dropWhile(_.isLetter)
    val onJvm = jvmExpressions
    nodeName + details + (if (onJvm.isEmpty) "" else onJvm.mkString(", on the JVM: [", ", ", "]"))
  }

  override def verboseStringWithOperatorId(): String =
    formattedNodeName + "\n" + spark.verboseStringWithOperatorId().dropWhile(_ != '\n').drop(1)
}

object FerroOperator {
  def name(spark: SparkPlan): String = spark match {
    case Scans() => "Scan"
    case _: BaseAggregateExec => "HashAggregate"
    case _: ShuffledHashJoinExec => "HashJoin"
    case _: TakeOrderedAndProjectExec => "TopK"
    case _ => spark.getClass.getSimpleName.stripSuffix("Exec")
  }

  def of(spark: SparkPlan): FerroOperator =
    FerroOperator(spark, spark.expressions.filter(ExecSubqueryExpression.hasSubquery))
}
