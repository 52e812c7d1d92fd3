package dev.ferro.translate

import scala.io.{Codec, Source}

import org.apache.spark.sql.catalyst.FunctionIdentifier
import org.apache.spark.sql.catalyst.analysis.FunctionRegistry

/** Spark's functions by name, for where there is only a plan's text. */
object Catalog {

  /** Each has an example in `functions.txt`, which the tests hold the translator to. */
  private lazy val native: Set[String] = {
    val text =
      Source.fromInputStream(getClass.getResourceAsStream("functions.txt"))(Codec.UTF8).mkString
    """(\w+)\(""".r.findAllMatchIn(text).map(_.group(1)).toSet
  }

  private def builtIn(name: String) =
    FunctionRegistry.builtin.lookupFunction(FunctionIdentifier(name))

  def runsOnJvm(name: String): Boolean = name == "UDF" || !native(name) && builtIn(name).nonEmpty

  def isAggregate(name: String): Boolean = builtIn(name).exists(_.getGroup == "agg_funcs")
}
