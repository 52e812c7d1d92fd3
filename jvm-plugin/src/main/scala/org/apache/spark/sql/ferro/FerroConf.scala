package org.apache.spark.sql.ferro

import java.util.Locale

import dev.ferro.Availability
import org.apache.spark.internal.config.{ConfigBuilder, ConfigEntry}
import org.apache.spark.network.util.ByteUnit
import org.apache.spark.sql.catalyst.FunctionIdentifier
import org.apache.spark.sql.catalyst.analysis.FunctionRegistry
import org.apache.spark.sql.internal.SQLConf

/**
 * Every setting. They are Spark's own kind of entry, so a wrong value is refused when it is set.
 */
object FerroConf {
  val RuntimeKey = "spark.ferro.runtime"
  val KeepOnJvmKey = "spark.ferro.keepOnJvm"
  val FailOnFallbackKey = "spark.ferro.failOnFallback"

  private var entries = Vector.empty[ConfigEntry[_]]

  /** A second class loader in one JVM finds the entry already there. */
  private def declare[T](key: String)(build: ConfigBuilder => ConfigEntry[T]): ConfigEntry[T] = {
    val known = Option(ConfigEntry.findEntry(key)).map(_.asInstanceOf[ConfigEntry[T]])
    val entry = known.getOrElse(build(SQLConf.buildConf(key)))
    entries :+= entry
    entry
  }

  private def switch(key: String, doc: String) = declare(key) {
    _.doc(doc).stringConf
      .transform(folded)
      .checkValues(Set("native", "default", "explain"))
      .createWithDefault("native")
  }

  private val Runtime = switch(
    RuntimeKey,
    "`native` runs queries on Ferro, and `default` on plain Spark. `explain` runs them on Spark too, and reports what would have been native. It may change between queries."
  )

  private val LightningRuntime = switch(
    "spark.dataproc.lightningEngine.runtime",
    "The same switch by another name. Ferro is off while either says `default`.")

  private val KeepOnJvm = declare(KeepOnJvmKey) {
    _.doc(
      "Operators and functions that never run natively, such as `Sort,upper`.").stringConf.toSequence
      .createWithDefault(Nil)
  }

  private val FailOnFallback = declare(FailOnFallbackKey) {
    _.doc(
      "Whether a query fails if one of its operators or functions would run on the JVM.").booleanConf
      .createWithDefault(false)
  }

  private val Rewrites = declare("spark.ferro.rewrites.enabled") {
    _.doc("Whether plans are rewritten by sizes from Parquet footers.").booleanConf
      .createWithDefault(true)
  }

  private val RewriteThreshold = declare("spark.ferro.rewrites.minSize") {
    _.doc("An input is worth a rewrite from this size on. At 0 they apply wherever they are sound.")
      .bytesConf(ByteUnit.BYTE)
      .createWithDefaultString("40m")
  }

  private val BatchSize = declare("spark.ferro.batchSize") {
    _.doc("The rows in a batch, from 1 to 32768.").intConf
      .checkValue(size => size >= 1 && size <= 32768, "The batch size must be from 1 to 32768.")
      .createWithDefault(4096)
  }

  private val TaskMemoryLimit = declare("spark.ferro.memory.taskLimit") {
    _.doc("Operators spill when a task would hold more than this, even if Spark would grant it.")
      .bytesConf(ByteUnit.BYTE)
      .createOptional
  }

  /** Makes the entries known to Spark. */
  def register(): Unit = ()

  def isEnabled(conf: SQLConf): Boolean =
    Availability.isAvailable && Seq(Runtime, LightningRuntime).forall(conf.getConf(_) == "native")

  def isTrial(conf: SQLConf): Boolean =
    Seq(Runtime, LightningRuntime).map(conf.getConf(_)).filter(_ != "native").distinct == Seq(
      "explain")

  /** The listed names and, since a function has several, their classes. All are `folded`. */
  def keptOnJvm(conf: SQLConf): Set[String] =
    conf.getConf(KeepOnJvm).map(folded).toSet.flatMap { name: String =>
      Set(name) ++ FunctionRegistry.builtin
        .lookupFunction(FunctionIdentifier(name))
        .map(info => folded(info.getClassName))
    }

  def folded(name: String): String = name.trim.toLowerCase(Locale.ROOT)

  def failsOnFallback(conf: SQLConf): Boolean = conf.getConf(FailOnFallback)

  def rewritesPlans(conf: SQLConf): Boolean = isEnabled(conf) && conf.getConf(Rewrites)

  def largeInputBytes(conf: SQLConf): Long = conf.getConf(RewriteThreshold)

  def batchSize(conf: SQLConf): Int = conf.getConf(BatchSize)

  def taskMemoryLimit(conf: SQLConf): Long = conf.getConf(TaskMemoryLimit).getOrElse(Long.MaxValue)

  /** The table in `docs/configuration.md`. */
  def reference: String = {
    val rows = entries.map { entry =>
      val default = entry.defaultValueString.replaceAll(s"^(${ConfigEntry.UNDEFINED})?$$", "none")
      s"| `${entry.key}` | $default | ${entry.doc} |"
    }
    ("| Setting | Default | Meaning |" +: "|---|---|---|" +: rows).mkString("\n")
  }
}
