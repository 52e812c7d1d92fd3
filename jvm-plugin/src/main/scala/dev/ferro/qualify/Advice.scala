package dev.ferro.qualify

import org.apache.spark.network.util.JavaUtils
import org.apache.spark.sql.ferro.ui.Formats.{bytes, count, duration, percent}

/** What a log shows, and the settings that answer it. */
final case class Advice(finding: String, settings: (String, Any)*) {
  def flags: String = settings.map { case (key, value) => s"--conf $key=$value" }.mkString(" ")
}

object Advice {
  private val TinyFile = 1L << 20
  private val PartitionBytes = 64L << 20

  def apply(app: Application): Seq[Advice] = {
    val usage = app.usage
    val local = app.settings.get("spark.master").exists(_.matches("""local(\[.*)?"""))
    val memoryKey = if (local) "spark.driver.memory" else "spark.executor.memory"
    val memoryMb = JavaUtils.byteStringAsMb(
      app.settings.getOrElse(memoryKey, "1g").replaceAll("""(\d)$""", "$1m"))
    val moreMemory = memoryKey -> s"${2 * memoryMb}m"
    val total = app.total.max(1)
    val busy = total / usage.coreMillis(app.end).max(1)
    def when(condition: Boolean)(advice: => Advice) = if (condition) Some(advice) else None

    Seq(
      when(busy < 0.5 && usage.narrowMillis > total / 2) {
        Advice(
          s"Cores were idle ${percent(1 - busy)} of the time, and most work ran in stages with fewer tasks than the ${usage.mostCores} cores.",
          "spark.sql.files.maxPartitionBytes" -> "32m",
          "spark.sql.adaptive.coalescePartitions.minPartitionSize" -> "64k"
        )
      },
      when(
        busy < 0.5 && !local && !app.settings
          .get("spark.dynamicAllocation.enabled")
          .contains("true")) {
        Advice(
          s"Cores were idle ${percent(1 - busy)} of the time, and the executors were kept.",
          "spark.dynamicAllocation.enabled" -> true,
          "spark.dynamicAllocation.shuffleTracking.enabled" -> true
        )
      },
      when(busy > 0.75 && usage.crowdedMillis > total / 2 && !local) {
        val key =
          if (app.settings.get("spark.dynamicAllocation.enabled").contains("true"))
            "dynamicAllocation.maxExecutors"
          else "executor.instances"
        Advice(
          s"The ${usage.mostExecutors} executors were busy ${percent(busy.min(1))} of the time, with tasks waiting.",
          s"spark.$key" -> 2 * usage.mostExecutors)
      },
      when(!local && usage.coresPerExecutor == 1) {
        Advice(
          "Each executor had one core, so each built its own copy of every broadcast. Use a quarter as many, four times as large.",
          "spark.executor.cores" -> 4,
          memoryKey -> s"${4 * memoryMb}m"
        )
      },
      when(usage.gcMillis > total / 10)(
        Advice(
          s"Garbage collection took ${percent(usage.gcMillis / total)} of the task time.",
          moreMemory)),
      when(usage.spilledBytes > usage.largestShuffle / 10) {
        val partitions = app.settings
          .get("spark.sql.shuffle.partitions")
          .filter(_.matches("""\d+"""))
          .fold(200L)(_.toLong)
        val needed = usage.largestShuffle / PartitionBytes
        val remedy =
          if (needed > partitions) "spark.sql.shuffle.partitions" -> needed else moreMemory
        Advice(s"Tasks spilled ${bytes(usage.spilledBytes)} to disk.", remedy)
      },
      usage.skew.filter(_._2 > app.duration / 10).map { case (stage, millis) =>
        Advice(
          s"Stage $stage waited ${duration(millis)} for one task. Spark can split a skewed join, but a skewed window or group needs a finer key.",
          "spark.sql.adaptive.enabled" -> true,
          "spark.sql.adaptive.forceOptimizeSkewedJoin" -> true,
          "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes" -> "32m"
        )
      },
      when(usage.files >= 100 && usage.fileBytes / usage.files < TinyFile) {
        Advice(
          s"Scans read ${count(usage.files)} files of ${bytes(usage.fileBytes / usage.files)} on average. Compact them, or give each task more.",
          "spark.sql.files.openCostInBytes" -> "512k"
        )
      },
      when(app.inPython > total / 3) {
        Advice(
          s"Python functions took about ${percent(app.inPython / total)} of the task time. Built-in functions are faster still than Arrow.",
          "spark.sql.execution.pythonUDF.arrow.enabled" -> true
        )
      }
    ).flatten
  }
}
