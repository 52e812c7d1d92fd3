package dev.ferro

import dev.ferro.bridge.FerroException
import dev.ferro.convert.Placement
import dev.ferro.report.{QueryReport, ReportHtml}
import org.apache.spark.sql.Dataset
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec

/** What a Scala or Java program can ask of Ferro. */
object Ferro {

  /** What in a query runs natively, and why the rest does not. The query is not run. */
  def explain(query: Dataset[_]): String = report(query).text

  def explainHtml(query: Dataset[_]): String = ReportHtml(report(query)).toString

  private def report(query: Dataset[_]): QueryReport = {
    val extensions = query.sparkSession.sparkContext.getConf.get("spark.sql.extensions", "")
    if (!extensions.contains(classOf[FerroExtensions].getName)) {
      throw new FerroException(
        "Ferro is not in this session. Set spark.plugins=dev.ferro.FerroPlugin before Spark starts.")
    }
    foresee(query.queryExecution.executedPlan)
    QueryReport.of(query.queryExecution, Nil)
  }

  /** Adaptive execution places an operator only when its stage is about to run. */
  private def foresee(plan: SparkPlan): Unit = plan match {
    case adaptive: AdaptiveSparkPlanExec =>
      if (adaptive.executedPlan eq adaptive.initialPlan)
        new Placement(plan.conf).mark(adaptive.initialPlan)
      foresee(adaptive.executedPlan)
    case _ => (plan.children ++ plan.subqueries).foreach(foresee)
  }
}
