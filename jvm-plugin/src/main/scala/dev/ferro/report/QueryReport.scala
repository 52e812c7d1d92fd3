package dev.ferro.report

import dev.ferro.rewrite.Rewrites
import dev.ferro.translate.Expressions
import org.apache.spark.sql.execution.QueryExecution

/**
 * One line of a report. It is stored in event logs, so fields may only be added.
 *
 * @param engine
 *   `native`, `mixed` for native with JVM expressions, or `spark`
 * @param reason
 *   empty for a native operator
 * @param rows
 *   negative if they were not counted
 * @param jvmMillis
 *   the part of `millis` that the reason accounts for
 */
final case class OperatorReport(
    depth: Int,
    name: String,
    details: String,
    engine: String,
    reason: String,
    rows: Long,
    millis: Long,
    jvmMillis: Long) {
  def label: String = engine match {
    case "native" => "native"
    case "mixed" => "native with JVM expressions"
    case _ => "Spark"
  }
}

/** What ran natively in a query, or in a trial would have, and why the rest did not. */
final case class QueryReport(
    operators: Seq[OperatorReport],
    rewrites: Seq[String],
    trial: Boolean) {

  /** By task time, or where there is none, by the number of operators. */
  def nativeShare: Double =
    if (operators.exists(_.millis > 0))
      1 - operators.map(_.jvmMillis).sum.toDouble / operators.map(_.millis).sum
    else 1 - operators.count(_.engine == "spark").toDouble / operators.size.max(1)

  def summary: String = {
    val native = operators.count(_.engine != "spark")
    s"$native of ${operators.size} operators ${if (trial) "would run" else "run"} natively." +
      (if (rewrites.isEmpty) "" else rewrites.mkString(" Rewrites: ", "; ", "."))
  }

  def text: String = (summary +: operators.map { operator =>
    val indent = "  " * operator.depth
    val reason = if (operator.reason.isEmpty) "" else s"\n$indent  ! ${operator.reason}"
    s"$indent${operator.name} [${operator.label}] ${operator.details}$reason"
  }).mkString("\n")
}

object QueryReport {
  def of(query: QueryExecution, stages: Seq[StageRun]): QueryReport = {
    val root = PlanNode.of(query.executedPlan)
    val costs = new Costs(root, stages)
    val nodes = root.flatten(_.verdict.nonEmpty)
    val operators = for ((node, depth) <- nodes; verdict <- node.verdict) yield {
      val millis = costs.millis(node).round
      val (engine, reason, onJvm) = verdict.reason match {
        case Some(reason) => ("spark", reason, millis)
        case None if verdict.jvmExpressions.isEmpty => ("native", "", 0L)
        case None =>
          val measured =
            costs.metric(node, "time in JVM expressions").map(nanos => (nanos / 1e6).round)
          ("mixed", Expressions.reason(verdict.jvmExpressions), measured.getOrElse(millis))
      }
      OperatorReport(
        depth,
        node.name,
        node.details,
        engine,
        reason,
        costs.rows(node).getOrElse(-1L),
        millis.max(onJvm),
        onJvm)
    }
    val rewrites = Rewrites.logical(query) ++ nodes.flatMap(_._1.rewrite)
    QueryReport(operators, rewrites.distinct, nodes.exists(_._1.verdict.exists(_.trial)))
  }
}
