package dev.ferro.source

import java.util.Locale

import com.google.protobuf.ByteString
import dev.ferro.bridge.RowChunks
import dev.ferro.proto
import dev.ferro.translate.{FileColumns, Stage}
import org.apache.hadoop.io.compress.CompressionCodecFactory
import org.apache.hadoop.util.ReflectionUtils
import org.apache.spark.Partition
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.sql.catalyst.{CatalystTypeConverters, InternalRow}
import org.apache.spark.sql.catalyst.expressions.{Attribute, JoinedRow, Literal}
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.datasources._
import org.apache.spark.sql.types.DataType
import org.apache.spark.util.SerializableConfiguration

/**
 * The splits of a scan of files.
 *
 * @param constantTypes
 *   of the partition columns, the fields of `_metadata` and the `FileColumns`
 */
private final class FileSplits(
    constantTypes: Vector[DataType],
    partitionColumns: Int,
    metadata: Vector[String],
    extractors: Map[String, PartitionedFile => Any],
    fileColumns: Vector[String],
    codecSuffixes: Seq[String],
    hadoopConf: Option[Broadcast[SerializableConfiguration]])
    extends (Partition => IndexedSeq[Split])
    with Serializable {

  @transient private lazy val encode = RowChunks.ofValues(constantTypes)

  override def apply(partition: Partition): IndexedSeq[Split] =
    partition.asInstanceOf[FilePartition].files.map(new FileSplit(_)).toVector

  private final class FileSplit(file: PartitionedFile) extends Split {
    private val own = fileColumns.map(FileColumns.value(_, file))
    private val ownRow = InternalRow.fromSeq(own)

    private def metadataValue(name: String) =
      extractors
        .get(name)
        .fold(file.otherConstantMetadataColumnValues.get(name).orNull)(_(file)) match {
        case literal: Literal => literal.value
        case value => CatalystTypeConverters.convertToCatalyst(value)
      }

    override lazy val description: proto.Splits.Split = {
      val constants = file.partitionValues.toSeq(constantTypes.take(partitionColumns)) ++
        metadata.map(metadataValue) ++ own
      val compressed = codecSuffixes.exists(file.urlEncodedPath.toLowerCase(Locale.ROOT).endsWith)
      val local = FileSplits.isLocal(file)
      proto.Splits.Split.newBuilder
        .setPath(if (local) file.pathUri.getPath else file.urlEncodedPath)
        .setLocal(local)
        .setBySpark(compressed || Delta.hasDeletedRows(file))
        .setStart(file.start)
        .setLength(file.length)
        .setFileSize(file.fileSize)
        .setModificationTime(file.modificationTime)
        .setConstants(ByteString.copyFrom(encode(constants)))
        .build
    }

    override def open(): RemoteFiles.Stream = {
      val in = file.toPath.getFileSystem(hadoopConf.get.value.value).open(file.toPath)
      new RemoteFiles.Stream(in, in.seek)
    }

    override def alone: Partition = FilePartition(0, Array(file))

    override def complete(row: InternalRow): InternalRow =
      if (own.isEmpty) row else new JoinedRow(row, ownRow)
  }
}

object FileSplits {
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

  def rdd(
      scan: FileSourceScanExec,
      fileColumns: Seq[Attribute],
      id: Int,
      stage: Stage): SplitsRDD = {
    val remote =
      scan.inputRDD.partitions.exists(!_.asInstanceOf[FilePartition].files.forall(isLocal))
    val hadoopConf = Option(scan.session).filter(_ => remote).map { session =>
      val conf = session.sessionState.newHadoopConfWithOptions(scan.relation.options)
      session.sparkContext.broadcast(new SerializableConfiguration(conf))
    }
    val (format, types) =
      (scan.relation.fileFormat, (scan.output ++ fileColumns).map(_.dataType).toVector)
    val metadata = scan.fileConstantMetadataColumns.map(_.name).toVector
    val splits = new FileSplits(
      types.drop(scan.requiredSchema.size),
      scan.relation.partitionSchema.size,
      metadata,
      if (metadata.isEmpty) Map.empty else format.fileConstantMetadataExtractors,
      fileColumns.map(_.name).toVector,
      if (format.isInstanceOf[TextBasedFileFormat]) codecSuffixes(scan) else Nil,
      hadoopConf
    )
    new SplitsRDD(scan.inputRDD, id, types, stage.batchSize, splits)
  }
}
