package dev.ferro.qualify

import scala.collection.mutable

import dev.ferro.report.StageRun
import org.apache.spark.scheduler.StageInfo

/** How an application used its executors. Times are in milliseconds. */
final class Usage {
  private val executors = mutable.Map.empty[String, (Int, Long)]
  private val longestTasks = mutable.Map.empty[Int, Long].withDefaultValue(0)
  private var endedCoreMillis = 0L

  var mostExecutors, mostCores, coresPerExecutor = 0
  var files, fileBytes, spilledBytes, largestShuffle, gcMillis = 0L

  /** Task time in stages with several tasks for each core, and with too few to give each one. */
  var crowdedMillis, narrowMillis = 0L

  /** The stage that waited longest for one task beyond its others' mean, and how long. */
  var skew: Option[(Int, Long)] = None

  def coreMillis(end: Long): Long =
    endedCoreMillis + executors.values.map { case (cores, since) =>
      cores * (end - since).max(0)
    }.sum

  def addExecutor(id: String, cores: Int, time: Long): Unit = {
    executors(id) = (cores, time)
    coresPerExecutor = coresPerExecutor.max(cores)
    mostExecutors = mostExecutors.max(executors.size)
    mostCores = mostCores.max(executors.size * coresPerExecutor)
  }

  def removeExecutor(id: String, time: Long): Unit =
    executors.remove(id).foreach { case (cores, since) =>
      endedCoreMillis += cores * (time - since)
    }

  def addTask(stage: Int, millis: Long): Unit = longestTasks(stage) =
    longestTasks(stage).max(millis)

  def addFiles(count: Option[Long], bytes: Option[Long]): Unit = for (n <- count; size <- bytes) {
    files += n
    fileBytes += size
  }

  def addStage(stage: StageInfo, run: StageRun): Unit = {
    spilledBytes += run.total("diskBytesSpilled")
    gcMillis += run.total("jvmGCTime")
    largestShuffle = largestShuffle.max(run.total("shuffle.write.bytesWritten"))
    if (stage.numTasks >= 4 * mostCores) crowdedMillis += run.millis
    if (stage.numTasks < mostCores) narrowMillis += run.millis
    longestTasks.remove(stage.stageId).filter(_ => stage.numTasks > 1).foreach { longest =>
      val others = (run.millis - longest) / (stage.numTasks - 1)
      val elapsed =
        stage.submissionTime.zip(stage.completionTime).map(span => span._2 - span._1).sum
      if (longest > 5 * others && 2 * longest > elapsed && skew.forall(_._2 < longest - others)) {
        skew = Some(stage.stageId -> (longest - others))
      }
    }
  }
}
