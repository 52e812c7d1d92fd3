package org.apache.spark.sql.execution.python.ferro

import org.apache.spark.JobArtifactSet
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.python._

/** Makes the runner that Spark 4.2 and later has for a call. */
private final class Runners(call: PythonCall, plan: SparkPlan) extends Serializable {
  private val (zone, counters) = (plan.conf.sessionLocalTimeZone, plan.metrics)
  private val settings = ArrowPythonRunner.getPythonRunnerConfMap(plan.conf)
  private val artifacts = JobArtifactSet.getCurrentJobArtifactState.map(_.uuid)
  private val session = Option.when(plan.conf.pythonWorkerLoggingEnabled)(plan.session.sessionUUID)

  def make(): Fed = {
    val (functions, named) = (Fed.functions(call), Fed.named(call))
    import call.{evalType, schema}
    if (call.kind == PythonCall.Scalar)
      new ArrowPythonWithNamedArgumentRunner(
        functions,
        evalType,
        named,
        schema,
        zone,
        false,
        settings,
        counters,
        artifacts,
        session) with Fed
    else
      new ArrowPythonRunner(
        functions,
        evalType,
        named.map(_.map(_.offset)),
        schema,
        zone,
        false,
        settings,
        counters,
        artifacts,
        session) with Fed
  }
}
