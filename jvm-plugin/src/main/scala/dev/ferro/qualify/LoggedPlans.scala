package dev.ferro.qualify

import dev.ferro.convert.{Support, Verdict}
import dev.ferro.report.PlanNode
import dev.ferro.translate.Catalog
import org.apache.spark.sql.execution.SparkPlanInfo

/** Judges the operators of a plan in an event log, which has only their names and their text. */
object LoggedPlans {

  /** The kind of operator, each of which has its own gain. */
  val kind: PartialFunction[String, String] = {
    case name if name.matches("Scan (parquet|csv|json|text|In-memory)|InMemoryTableScan") => "scan"
    case "Filter" | "Project" | "Generate" | "Sample" | "Union" | "Coalesce" | "Range" |
        "LocalTableScan" =>
      "expressions"
    case "LocalLimit" | "GlobalLimit" | "CollectLimit" | "EmptyRelation" => "expressions"
    case "HashAggregate" | "ObjectHashAggregate" | "SortAggregate" | "Expand" => "aggregate"
    case "BroadcastHashJoin" | "BroadcastNestedLoopJoin" | "BroadcastExchange" => "broadcastJoin"
    case "SortMergeJoin" | "ShuffledHashJoin" | "CartesianProduct" => "shuffledJoin"
    case "Sort" | "TakeOrderedAndProject" => "sort"
    case "Window" | "WindowGroupLimit" => "window"
    case "WriteFiles" => "write"
    case "Exchange" => "shuffle"
  }

  private val Structural =
    "Execute .*|AdaptiveSparkPlan|AQEShuffleRead|.*QueryStage|WholeStageCodegen.*|InputAdapter|ColumnarToRow|RowToColumnar|.*Subquery.*|Reused.*|Ferro(From|To).*"

  private val Call = """(?:partial_|merge_)?(\w+)\(""".r

  def apply(plan: SparkPlanInfo): PlanNode = {
    val name = plan.nodeName.trim.stripSuffix("(skew=true)")
    val metrics =
      plan.metrics.map(metric => PlanNode.Metric(metric.name, metric.name, metric.accumulatorId, 0))
    val children = if (name.startsWith("Reused")) Nil else plan.children.map(apply)
    // A scan's name ends in its table's.
    val short = if (name.startsWith("Scan ")) name.split(" ").take(2).mkString(" ") else name
    PlanNode(
      short,
      "",
      if (name.matches(Structural)) None else Some(verdict(short, plan)),
      None,
      metrics,
      children)
  }

  private def verdict(name: String, plan: SparkPlanInfo): Verdict = {
    val called = Call.findAllMatchIn(plan.simpleString).map(_.group(1)).toSeq.distinct
    val missing = if (plan.children.isEmpty) Nil else called.filter(Catalog.runsOnJvm)
    val reason =
      if (!kind.isDefinedAt(name) && !name.startsWith("Ferro")) Some(Support.unsupported(name))
      else
        missing
          .find(Catalog.isAggregate)
          .map(function => s"The aggregate $function has no native form.")
    Verdict(reason, if (reason.isEmpty) missing else Nil, trial = true)
  }
}
