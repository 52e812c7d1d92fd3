package dev.ferro

import dev.ferro.convert.ConvertToFerro
import dev.ferro.exec.{FerroOperator, FerroPlan}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanHelper
import org.json4s.JsonDSL._
import org.json4s.jackson.JsonMethods.compact

/** What in a plan runs natively, and why the rest does not. */
object Coverage extends AdaptiveSparkPlanHelper {

  /** A JSON array with an object for each node, those of stages and subqueries included. */
  def json(plan: SparkPlan): String = compact(collectWithSubqueries(plan) { case node =>
    val onJvm = node match {
      case operator: FerroOperator => operator.jvmExpressions.toList
      case _ => Nil
    }
    ("name" -> node.nodeName) ~
      ("native" -> node.isInstanceOf[FerroPlan]) ~
      ("reason" -> node
        .getTagValue(ConvertToFerro.FallbackReason)
        .filterNot(_ => node.isInstanceOf[FerroPlan])) ~
      ("jvmExpressions" -> onJvm) ~
      ("metrics" -> node.metrics.map { case (name, metric) => name -> metric.value })
  }.toList)
}
