package dev.ferro.convert

import dev.ferro.rewrite.PendingJoin
import dev.ferro.translate._
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.physical.RangePartitioning
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.aggregate.{
  BaseAggregateExec,
  HashAggregateExec,
  ObjectHashAggregateExec,
  SortAggregateExec
}
import org.apache.spark.sql.execution.datasources.WriteFilesExec
import org.apache.spark.sql.execution.exchange.{BroadcastExchangeExec, ShuffleExchangeExec}
import org.apache.spark.sql.execution.joins._
import org.apache.spark.sql.execution.python.FlatMapGroupsInPandasExec
import org.apache.spark.sql.execution.window.{WindowExec, WindowGroupLimitExec}
import org.apache.spark.sql.types.MapType

/** A leaf whose rows the driver holds. From Spark 4 on, an empty one has a class of its own. */
object LocalTable {
  def unapply(plan: SparkPlan): Boolean =
    plan.isInstanceOf[LocalTableScanExec] || plan.nodeName == "EmptyRelation"
}

/** Which of Spark's operators can run natively. */
object Support {

  /** Why an operator must stay on Spark, whatever lies around it. */
  def obstacle(plan: SparkPlan): Option[String] = own(plan).orElse {
    (plan +: plan.children).flatMap(_.output).collectFirst {
      case column if !Types.isCarried(column.dataType) =>
        s"Column ${column.name} holds JVM objects. Use column expressions in place of a typed lambda."
    }
  }

  /** On Spark such an operator reads what Spark's scan last set, so no batch may come between. */
  def readsFileName(plan: SparkPlan): Boolean = plan.expressions.exists(FileColumns.areIn)

  private def own(plan: SparkPlan): Option[String] = plan match {
    case Scans() => Scans.obstacle(plan)
    case group: FlatMapGroupsInPandasExec =>
      keys(group.groupingAttributes).orElse(PythonUdfs.obstacle(group))
    case PythonUdfs() => PythonUdfs.obstacle(plan)
    case _: FilterExec | _: ProjectExec | _: UnionExec | _: CoalesceExec | _: RangeExec => None
    case _: LocalLimitExec | _: GlobalLimitExec | _: CollectLimitExec | LocalTable() =>
      None
    case _: BroadcastExchangeExec | _: PendingJoin => None
    case write: WriteFilesExec => Writes.obstacle(write)
    case sample: SampleExec =>
      if (sample.withReplacement) Some("It samples with replacement. Sampling without is native.")
      else None
    case generate: GenerateExec =>
      if (Generators.array(generate.generator).nonEmpty) None
      else
        Some(
          s"The generator ${generate.generator.prettyName} has no native form for these types. The support page lists those that have.")
    case expand: ExpandExec =>
      if (expand.output.isEmpty) Some("It gives no columns. Select at least one.") else None
    case sort: SortExec => keys(sort.sortOrder)
    case top: TakeOrderedAndProjectExec => keys(top.sortOrder)
    case window: WindowExec =>
      keys(window.partitionSpec ++ window.orderSpec).orElse(Windows.obstacle(window))
    case limit: WindowGroupLimitExec => keys(limit.partitionSpec ++ limit.orderSpec)
    case shuffle: ShuffleExchangeExec if Captured.isFlagged(shuffle) =>
      Some("It streams rows between running stages. A shuffle through files is native.")
    case shuffle: ShuffleExchangeExec =>
      shuffle.outputPartitioning match {
        case range: RangePartitioning => keys(range.ordering)
        case other => Exchanges.obstacle(other)
      }
    case _: HashAggregateExec | _: SortAggregateExec | _: ObjectHashAggregateExec =>
      val aggregate = plan.asInstanceOf[BaseAggregateExec]
      keys(aggregate.groupingExpressions).orElse(
        aggregate.aggregateExpressions.map(_.aggregateFunction).collectFirst {
          case function if Aggregates.accumulators(function).isEmpty =>
            s"The aggregate ${function.prettyName}(${function.children.map(_.dataType.sql).mkString(", ")}) has no native form. The support page lists those that have."
        })
    case _: BroadcastHashJoinExec | _: ShuffledHashJoinExec | _: SortMergeJoinExec |
        _: BroadcastNestedLoopJoinExec | _: CartesianProductExec =>
      val join = plan.asInstanceOf[BaseJoinExec]
      if (Joins.kind.isDefinedAt(join.joinType)) keys(join.leftKeys)
      else
        Some(
          s"A ${join.joinType} join has no native form. Aggregate the subquery, so that it gives one row for each key.")
    case _ => Some(unsupported(plan.nodeName))
  }

  /** The reason for an operator of this name, which has no native form. */
  def unsupported(name: String): String = s"${name.trim} has no native form. " + Advice
    .collectFirst { case (pattern, advice) if pattern.r.findFirstIn(name).nonEmpty => advice }
    .getOrElse("The support page lists the operators that have.")

  private val Advice = Seq(
    Streaming.Stateful.regex -> Streaming.State,
    "BatchEvalPython" -> "Built-in functions are far faster than a Python UDF, and a pandas UDF is somewhat.",
    "Python|Pandas|InArrow" -> "Use built-in functions where they can do the work.",
    "Object$|^Map(Elements|Partitions|Groups)|^CoGroup|^AppendColumns" -> "Use column expressions in place of a typed lambda.",
    "ExistingRDD" -> "Read the data with spark.read, not through an RDD.",
    "InMemoryTableScan" -> "It is native with plain types, and without a spark.sql.cache.serializer of the job's own.",
    "Scan" -> "Parquet, CSV, JSON and text files are read natively.",
    "Write|Insert|Append|Overwrite|Create" -> "Spark writes the rows, and what computes them can still be native."
  )

  private def keys(expressions: Seq[Expression]): Option[String] = expressions.collectFirst {
    case key
        if !Types.isKnown(key.dataType) || Types.holds(key.dataType)(_.isInstanceOf[MapType]) =>
      s"The key ${key.sql} has the type ${key.dataType.sql}, which the engine cannot compare. Use a key of a primitive type."
  }
}
