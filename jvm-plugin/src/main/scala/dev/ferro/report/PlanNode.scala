package dev.ferro.report

import dev.ferro.convert.Verdict
import dev.ferro.exec.{FerroCacheScan, FerroPlan, Transition}
import dev.ferro.rewrite.Rewrites
import org.apache.spark.sql.execution.{
  ColumnarToRowExec,
  InputAdapter,
  RowToColumnarExec,
  SparkPlan,
  WholeStageCodegenExec
}
import org.apache.spark.sql.execution.adaptive.{AdaptiveSparkPlanExec, QueryStageExec}
import org.apache.spark.sql.ferro.Tasks

/**
 * A node of a plan that is running or was read from an event log, with its stages and subqueries as
 * children.
 *
 * @param verdict
 *   none for a node that only holds others together
 */
final case class PlanNode(
    name: String,
    details: String,
    verdict: Option[Verdict],
    rewrite: Option[String],
    metrics: Seq[PlanNode.Metric],
    children: Seq[PlanNode]) {

  /** From the root down, each with its depth among those that `counts`. */
  def flatten(counts: PlanNode => Boolean = _ => true, depth: Int = 0): Seq[(PlanNode, Int)] =
    if (counts(this)) (this, depth) +: children.flatMap(_.flatten(counts, depth + 1))
    else children.flatMap(_.flatten(counts, depth))
}

object PlanNode {

  /** `name` is the one that the UI and event logs show, and `id` its accumulator's. */
  final case class Metric(key: String, name: String, id: Long, value: Long)

  private val MaxDetails = 300

  def of(plan: SparkPlan): PlanNode = {
    val children = plan match {
      case adaptive: AdaptiveSparkPlanExec => Seq(adaptive.executedPlan)
      case stage: QueryStageExec => Seq(stage.plan)
      case _ => plan.children ++ plan.subqueries
    }
    // A node that is put in later takes over the tags of the one below it.
    val verdict = plan match {
      case _: FerroCacheScan => Some(Verdict(None, Nil, trial = false))
      case _: Transition | _: WholeStageCodegenExec | _: InputAdapter | _: QueryStageExec => None
      case _: ColumnarToRowExec | _: RowToColumnarExec => None
      case _: FerroPlan => Verdict.of(plan).orElse(Some(Verdict(None, Nil, trial = false)))
      case _ => Verdict.of(plan)
    }
    def redacted(text: String) = Tasks.redacted(plan.conf, text)
    val details = redacted(plan.simpleString(plan.conf.maxToStringFields))
      .dropWhile(_ == '!')
      .dropWhile(_.isLetter)
      .trim
    PlanNode(
      redacted(plan.nodeName.trim),
      if (details.length > MaxDetails) details.take(MaxDetails) + "..." else details,
      verdict.map(known =>
        known.copy(known.reason.map(redacted), known.jvmExpressions.map(redacted))),
      plan.getTagValue(Rewrites.Tag),
      plan.metrics.toSeq.map { case (key, metric) =>
        Metric(key, metric.name.getOrElse(key), metric.id, metric.value)
      },
      children.map(of)
    )
  }
}
