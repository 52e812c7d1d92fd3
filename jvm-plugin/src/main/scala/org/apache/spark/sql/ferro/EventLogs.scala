package org.apache.spark.sql.ferro

import java.io.{EOFException, IOException}

import scala.io.{Codec, Source}

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{FileStatus, FileSystem, Path}
import org.apache.logging.log4j.Level
import org.apache.spark.SparkConf
import org.apache.spark.deploy.SparkHadoopUtil
import org.apache.spark.deploy.history.EventLogFileReader
import org.apache.spark.internal.Logging
import org.apache.spark.scheduler.{ReplayListenerBus, SparkListener}
import org.apache.spark.util.Utils

/** Finds event logs, and replays them with Spark's own code. */
object EventLogs extends Logging {

  /** Spark sets logging up at its first use, and only then can it be turned off. */
  def silence(): Unit = {
    log
    Utils.setLogLevel(Level.OFF)
  }

  lazy val hadoopConf: Configuration = SparkHadoopUtil.get.newConfiguration(new SparkConf)

  private val Unneeded = Seq(
    "TaskStart",
    "TaskGettingResult",
    "BlockUpdated",
    "JobStart",
    "JobEnd",
    "StageExecutorMetrics",
    "ExecutorMetricsUpdate")
    .map(event => s"""{"Event":"SparkListener$event"""")

  final class Log(files: FileSystem, reader: EventLogFileReader) {
    def path: String = reader.rootPath.toString

    /** A log that is still being written may end in the middle of an event. */
    def replay(listener: SparkListener): Unit = {
      val bus = new ReplayListenerBus
      bus.addListener(listener)
      val parts = reader.listEventLogFiles
      parts.foreach { part =>
        val open = !reader.completed && part == parts.last
        Utils.tryWithResource(EventLogFileReader.openEventLog(part.getPath, files)) { stream =>
          val lines = Source.fromInputStream(stream)(Codec.UTF8).getLines()
          def more = try lines.hasNext
          catch { case _: EOFException if open => false }
          val whole = Iterator.continually(more).takeWhile(identity).map(_ => lines.next())
          if (
            !bus.replay(
              whole,
              path,
              open,
              line => line.trim.nonEmpty && !Unneeded.exists(line.startsWith)) && !open
          ) {
            throw new IOException("a line of it is no event")
          }
        }
      }
    }
  }

  /** The logs in a file, in a folder and those below it, or in what a pattern matches. */
  def find(location: String): Seq[Log] = {
    val path = new Path(location)
    val files = path.getFileSystem(hadoopConf)
    def within(status: FileStatus): Seq[Log] = EventLogFileReader(files, status) match {
      case Some(reader) => Seq(new Log(files, reader))
      case None if status.isDirectory =>
        files.listStatus(status.getPath).sortBy(_.getPath.getName).toSeq.flatMap(within)
      case None => Nil
    }
    val matches =
      if (files.exists(path)) Some(Array(files.getFileStatus(path)))
      else Option(files.globStatus(path))
    matches.toSeq.flatMap(_.toSeq).flatMap(within)
  }
}
