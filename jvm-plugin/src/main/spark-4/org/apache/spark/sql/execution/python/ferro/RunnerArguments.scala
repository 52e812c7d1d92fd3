package org.apache.spark.sql.execution.python.ferro

import org.apache.spark.JobArtifactSet
import org.apache.spark.api.python.ChainedPythonFunctions
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.execution.python.ArrowPythonRunner
import org.apache.spark.sql.execution.python.EvalPythonExec.ArgumentMetadata

/** What the runners of every Spark 4 take. Their constructors differ in the rest. */
private abstract class RunnerArguments(call: PythonCall, plan: SparkPlan) extends Serializable {
  protected val zone: String = plan.conf.sessionLocalTimeZone
  protected val counters: Map[String, SQLMetric] = plan.metrics
  protected val settings: Map[String, String] = ArrowPythonRunner.getPythonRunnerConfMap(plan.conf)
  protected val artifacts: Option[String] = JobArtifactSet.getCurrentJobArtifactState.map(_.uuid)

  protected def functions: Seq[(ChainedPythonFunctions, Long)] =
    call.chains.map(chain => (ChainedPythonFunctions(chain.map(_.func)), chain.last.resultId.id))

  protected def named: Array[Array[ArgumentMetadata]] =
    call.arguments.map(_.map(a => ArgumentMetadata(a._1, a._2)).toArray).toArray
}
