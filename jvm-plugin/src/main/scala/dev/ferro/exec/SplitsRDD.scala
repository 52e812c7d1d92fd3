package dev.ferro.exec

import java.nio.ByteBuffer
import java.util.Locale

import com.google.protobuf.ByteString
import dev.ferro.bridge.{Input, RowChunks}
import dev.ferro.bridge.Input.Bindings
import dev.ferro.proto
import org.apache.hadoop.fs.FSDataInputStream
import org.apache.hadoop.io.compress.CompressionCodecFactory
import org.apache.hadoop.util.ReflectionUtils
import org.apache.spark.{Partition, TaskContext}
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{BoundReference, InterpretedUnsafeProjection}
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.datasources.{
  FilePartition,
  PartitionedFile,
  TextBasedFileFormat
}
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.ColumnarBatch
import org.apache.spark.util.SerializableConfiguration

/** Gives each task the splits that Spark's own scan would read in it. */
final class SplitsRDD private (
    sparkScan: RDD[InternalRow],
    id: Int,
    types: Vector[DataType],
    partitionColumns: Int,
    hadoopConf: Option[Broadcast[SerializableConfiguration]],
    codecSuffixes: Seq[String],
    batchSize: Int)
    extends RDD[Bindings](sparkScan) {

  override protected def getPartitions: Array[Partition] = firstParent[InternalRow].partitions

  override def compute(split: Partition, task: TaskContext): Iterator[Bindings] =
    Iterator(Map(id -> new Splits(split.asInstanceOf[FilePartition].files, task)))

  private final class Splits(files: Array[PartitionedFile], task: TaskContext)
      extends Input.Splits {
    private var open: Option[(Int, FSDataInputStream)] = None

    override def describe(): Array[Byte] = {
      val columns = types.takeRight(partitionColumns).zipWithIndex.map { case (t, i) =>
        BoundReference(i, t, nullable = true)
      }
      val encode = InterpretedUnsafeProjection.createProjection(columns)
      val splits = proto.Splits.newBuilder
      files.foreach { file =>
        val local = SplitsRDD.isLocal(file)
        splits.addSplits(
          proto.Splits.Split.newBuilder
            .setPath(if (local) file.pathUri.getPath else file.urlEncodedPath)
            .setLocal(local)
            .setCompressed(
              codecSuffixes.exists(file.urlEncodedPath.toLowerCase(Locale.ROOT).endsWith))
            .setStart(file.start)
            .setLength(file.length)
            .setFileSize(file.fileSize)
            .setModificationTime(file.modificationTime)
            .setPartitionValues(ByteString.copyFrom(
              RowChunks.of(Iterator(encode(file.partitionValues))))))
      }
      splits.build.toByteArray
    }

    override def read(split: Int, offset: Long, into: ByteBuffer): Unit = {
      if (!open.exists(_._1 == split)) {
        close()
        val path = files(split).toPath
        open = Some(split -> path.getFileSystem(hadoopConf.get.value.value).open(path))
      }
      val in = open.get._2
      in.seek(offset)
      val staging = new Array[Byte](into.remaining.min(1 << 20))
      while (into.hasRemaining) {
        val count = into.remaining.min(staging.length)
        in.readFully(staging, 0, count)
        into.put(staging, 0, count)
      }
    }

    override def readWithSpark(split: Int): Input.Chunks = {
      val items: Iterator[Any] =
        firstParent[InternalRow].compute(FilePartition(0, Array(files(split))), task)
      val rows = items.flatMap {
        case batch: ColumnarBatch => Iterator.range(0, batch.numRows).map(batch.getRow)
        case row => Iterator(row.asInstanceOf[InternalRow])
      }
      Input.rows(rows, types, batchSize)
    }

    override def close(): Unit = {
      open.foreach(_._2.close())
      open = None
    }
  }
}

object SplitsRDD {
  private def isLocal(file: PartitionedFile) = file.pathUri.getScheme == "file"

  /** Spark 4 knows some suffixes that Hadoop does not. */
  private def codecSuffixes(scan: FileSourceScanExec): Seq[String] = {
    val conf = scan.session.sessionState.newHadoopConf()
    val suffixes = Vector.newBuilder[String] += ".gzip" += ".zstd"
    CompressionCodecFactory.getCodecClasses(conf).forEach { codec =>
      val _ = suffixes += ReflectionUtils.newInstance(codec, conf).getDefaultExtension
    }
    suffixes.result()
  }

  def apply(scan: FileSourceScanExec, id: Int, batchSize: Int): SplitsRDD = {
    val remote =
      scan.inputRDD.partitions.exists(!_.asInstanceOf[FilePartition].files.forall(isLocal))
    val hadoopConf = Option(scan.session).filter(_ => remote).map { session =>
      val conf = session.sessionState.newHadoopConfWithOptions(scan.relation.options)
      session.sparkContext.broadcast(new SerializableConfiguration(conf))
    }
    new SplitsRDD(
      scan.inputRDD,
      id,
      scan.output.map(_.dataType).toVector,
      scan.relation.partitionSchema.size,
      hadoopConf,
      if (scan.relation.fileFormat.isInstanceOf[TextBasedFileFormat]) codecSuffixes(scan) else Nil,
      batchSize
    )
  }
}
