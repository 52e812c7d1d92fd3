package org.apache.spark.sql.execution.python.ferro

import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.python._

/** Makes the runner that Spark 4.2 and later has for a call. */
private final class Runners(call: PythonCall, plan: SparkPlan) extends RunnerArguments(call, plan) {
  private val session = Option.when(plan.conf.pythonWorkerLoggingEnabled)(plan.session.sessionUUID)

  def make(): Fed = {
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
