package dev.ferro.source

import java.io.InputStream
import java.util.{Collection, Collections}

import scala.util.Try

import com.google.protobuf.ByteString
import dev.ferro.bridge.RowChunks
import dev.ferro.proto
import dev.ferro.translate.Stage
import org.apache.commons.lang3.reflect.{ConstructorUtils, FieldUtils, MethodUtils}
import org.apache.hadoop.fs.{FileSystem, Path}
import org.apache.spark.Partition
import org.apache.spark.sql.connector.read.InputPartition
import org.apache.spark.sql.execution.datasources.parquet.ParquetUtils
import org.apache.spark.sql.execution.datasources.v2.{BatchScanExec, DataSourceRDDPartition}
import org.apache.spark.sql.ferro.Shims
import org.apache.spark.sql.types._

/** The Parquet files of an Iceberg table. Its jar may be absent, so it is known by names. */
object Iceberg {

  /** Those above are the ids of metadata columns. */
  private val MaxFieldId = Int.MaxValue - 200

  private implicit final class Reflected(private val target: AnyRef) extends AnyVal {
    def call(method: String, arguments: AnyRef*): AnyRef =
      MethodUtils.invokeMethod(target, true, method, arguments: _*)

    def items: Seq[AnyRef] = target.asInstanceOf[Collection[_]].toArray.toVector

    def long: Long = target.asInstanceOf[Number].longValue

    def sibling(name: String): Class[_] = Class.forName(name, true, target.getClass.getClassLoader)
  }

  def scans(plan: BatchScanExec): Boolean =
    plan.scan.getClass.getName.startsWith("org.apache.iceberg.")

  /**
   * The scan's fields with their ids. `None` unless it is a plain read of a table's own columns.
   */
  def fields(plan: BatchScanExec): Option[StructType] = Try {
    val scan = plan.scan
    require(scan.getClass.getSimpleName == "SparkBatchQueryScan")
    require(scan.sibling("org.apache.iceberg.BaseTable").isInstance(scan.call("table")))
    val schema = Try(scan.call("expectedSchema")).getOrElse(scan.call("projection"))
    numbered(plan.schema, schema.call("asStruct")).asInstanceOf[StructType]
  }.toOption

  private def numbered(spark: DataType, iceberg: AnyRef): DataType = spark match {
    case struct: StructType =>
      StructType(struct.map { field =>
        val own = iceberg.call("field", field.name)
        val id = own.call("fieldId").long
        require(id <= MaxFieldId)
        val metadata = new MetadataBuilder().putLong(ParquetUtils.FIELD_ID_METADATA_KEY, id)
        field.copy(
          dataType = numbered(field.dataType, own.call("type")),
          metadata = metadata.build())
      })
    case array: ArrayType => array.copy(numbered(array.elementType, iceberg.call("elementType")))
    case map: MapType =>
      map.copy(
        numbered(map.keyType, iceberg.call("keyType")),
        numbered(map.valueType, iceberg.call("valueType")))
    case other => other
  }

  def rdd(plan: BatchScanExec, id: Int, stage: Stage): SplitsRDD = {
    val defaultScheme =
      FileSystem.getDefaultUri(plan.session.sessionState.newHadoopConf()).getScheme
    val splits: Partition => IndexedSeq[Split] = {
      case partition: DataSourceRDDPartition =>
        for {
          group <- Shims.groups(partition).toVector
          task <- group.call("taskGroup").call("tasks").items
        } yield new ScanTask(group, task, defaultScheme)
      case _ => Vector.empty
    }
    new SplitsRDD(plan.inputRDD, id, plan.output.map(_.dataType).toVector, stage.batchSize, splits)
  }

  /** A file with deletes, or of another format, is left to Iceberg's reader. */
  private final class ScanTask(group: InputPartition, task: AnyRef, defaultScheme: String)
      extends Split {
    private val file = task.call("file")
    private val location = file.call("path").toString

    override lazy val description: proto.Splits.Split = {
      val uri = new Path(location).toUri
      val local = Option(uri.getScheme).getOrElse(defaultScheme) == "file"
      val plain = file.call("format").toString == "PARQUET" && task.call("deletes").items.isEmpty &&
        Option(file.call("keyMetadata")).isEmpty
      proto.Splits.Split.newBuilder
        .setPath(if (local) uri.getPath else location)
        .setLocal(local)
        .setBySpark(!plain)
        .setStart(task.call("start").long)
        .setLength(task.call("length").long)
        .setFileSize(file.call("fileSizeInBytes").long)
        .setConstants(ByteString.copyFrom(RowChunks.ofValues(Nil)(Nil)))
        .build
    }

    override def open(): RemoteFiles.Stream = {
      val io = Try(group.call("io")).getOrElse(group.call("table").call("io"))
      val in =
        io.call("newInputFile", location, Long.box(description.getFileSize)).call("newStream")
      new RemoteFiles.Stream(
        in.asInstanceOf[InputStream],
        offset => { val _ = in.call("seek", Long.box(offset)) })
    }

    /** The task has its own copy of the partition, and reads one split after another. */
    override def alone: Partition = {
      val groups = task.sibling("org.apache.iceberg.BaseScanTaskGroup")
      FieldUtils.writeField(
        group,
        "taskGroup",
        ConstructorUtils.invokeConstructor(groups, Collections.singletonList(task)),
        true)
      Shims.partitionOf(group)
    }
  }
}
