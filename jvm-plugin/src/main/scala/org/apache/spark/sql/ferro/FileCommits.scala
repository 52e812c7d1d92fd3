package org.apache.spark.sql.ferro

import java.io.OutputStream
import java.util.Date

import org.apache.hadoop.fs.Path
import org.apache.hadoop.mapreduce.TaskAttemptContext
import org.apache.spark.TaskContext
import org.apache.spark.internal.io.SparkHadoopWriterUtils
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.AttributeReference
import org.apache.spark.sql.connector.write.WriterCommitMessage
import org.apache.spark.sql.execution.datasources._
import org.apache.spark.sql.types.{BinaryType, BooleanType, LongType, StructType}

/**
 * Stores the pieces of files that the engine makes, through Spark's own task logic. That sees one
 * row for each file, so it names, places, commits and aborts them as it does its own.
 */
object FileCommits {
  def apply(pieces: RDD[InternalRow], spec: WriteFilesSpec): RDD[WriterCommitMessage] = {
    val (description, committer) = (spec.description, spec.committer)
    val job = SparkHadoopWriterUtils.createJobTrackerID(new Date)
    val tasks =
      if (pieces.getNumPartitions > 0) pieces
      else pieces.context.parallelize(Seq.empty[InternalRow], 1)
    Tasks.map(tasks) { (_, rows) =>
      val (task, files) = (TaskContext.get(), new Files(rows.buffered))
      // A job without rows still has a file for its schema, which Spark writes.
      val described = if (files.hasNext) files.describe(description) else description
      val attempt = task.taskAttemptId().toInt & Int.MaxValue
      Iterator(
        FileFormatWriter.executeTask(
          described,
          job,
          task.stageId(),
          task.partitionId(),
          attempt,
          committer,
          files,
          None))
    }
  }

  /** Gives each file's first piece, and writes the others on the way to the next. */
  private final class Files(pieces: scala.collection.BufferedIterator[InternalRow])
      extends Iterator[InternalRow] {
    private var out = OutputStream.nullOutputStream()
    private var rows = 0L

    private def store(piece: InternalRow): Unit = {
      out.write(piece.getBinary(0))
      rows += piece.getLong(1)
    }

    override def hasNext: Boolean = {
      while (pieces.hasNext && !pieces.head.getBoolean(2)) store(pieces.next())
      pieces.hasNext
    }

    override def next(): InternalRow = pieces.next()

    def describe(job: WriteJobDescription): WriteJobDescription = {
      val piece = Seq(BinaryType, LongType, BooleanType).map(AttributeReference("piece", _)())
      new WriteJobDescription(
        job.uuid,
        job.serializableHadoopConf,
        writers(job.outputWriterFactory),
        piece ++ job.partitionColumns,
        piece,
        job.partitionColumns,
        None,
        job.path,
        job.customPartitionLocations,
        1,
        job.timeZoneId,
        job.statsTrackers.map(counting)
      )
    }

    private def writers(spark: OutputWriterFactory) = new OutputWriterFactory {
      override def getFileExtension(context: TaskAttemptContext): String =
        spark.getFileExtension(context)

      override def newInstance(
          file: String,
          schema: StructType,
          context: TaskAttemptContext): OutputWriter = new OutputWriter {
        out = new Path(file).getFileSystem(context.getConfiguration).create(new Path(file), false)
        rows = 0

        override def write(piece: InternalRow): Unit = store(piece)
        override def close(): Unit = out.close()
        override def path(): String = file
      }
    }

    /** Tells a tracker of a file's rows as the file is closed. */
    private def counting(job: WriteJobStatsTracker) = new WriteJobStatsTracker {
      override def processStats(stats: Seq[WriteTaskStats], commitTime: Long): Unit =
        job.processStats(stats, commitTime)

      override def newTaskInstance(): WriteTaskStatsTracker = new WriteTaskStatsTracker {
        private val tracker = job.newTaskInstance()

        override def newPartition(values: InternalRow): Unit = tracker.newPartition(values)
        override def newFile(path: String): Unit = tracker.newFile(path)
        override def newRow(path: String, row: InternalRow): Unit = ()
        override def getFinalStats(commitTime: Long): WriteTaskStats =
          tracker.getFinalStats(commitTime)

        override def closeFile(path: String): Unit = {
          while (rows > 0) {
            tracker.newRow(path, InternalRow.empty)
            rows -= 1
          }
          tracker.closeFile(path)
        }
      }
    }
  }
}
