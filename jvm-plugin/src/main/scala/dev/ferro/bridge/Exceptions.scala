package dev.ferro.bridge

import org.apache.spark.sql.catalyst.util.MathUtils
import org.apache.spark.sql.execution.datasources.DataSourceUtils

/** A fault in the engine, damaged bytes that it was given, or a fallback that is forbidden. */
class FerroException(message: String) extends RuntimeException(message)

/** Thrown by the engine, to be replaced by Spark's own error. */
private class NamedError(name: String) extends RuntimeException(name) {
  def raise(): Unit =
    if (name == "long overflow") MathUtils.addExact(Long.MaxValue, 1L)
    else throw DataSourceUtils.newRebaseExceptionInWrite(name.stripPrefix("ancient date in "))
}
