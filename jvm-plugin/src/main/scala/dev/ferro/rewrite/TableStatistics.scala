package dev.ferro.rewrite

import java.util.{Collections, WeakHashMap}

import scala.collection.mutable
import scala.util.Try

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.FileStatus
import org.apache.parquet.hadoop.ParquetFileReader
import org.apache.parquet.hadoop.util.HadoopInputFile
import org.apache.spark.sql.execution.datasources.{
  FileIndex,
  HadoopFsRelation,
  PartitioningAwareFileIndex
}
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat

/**
 * What a few footers tell of a Parquet table.
 *
 * @param ranges
 *   the least and greatest value of each column that is stored as an integer
 * @param widths
 *   each column's mean size before compression
 */
final case class TableStatistics(
    rows: Double,
    ranges: Map[String, (Double, Double)],
    widths: Map[String, Double])

object TableStatistics {
  private val SampledFiles = 4

  private val cache =
    Collections.synchronizedMap(new WeakHashMap[FileIndex, (BigInt, Option[TableStatistics])])

  /**
   * Reads at most `SampledFiles` footers, once for each size of a table. The caller gives that,
   * since a listing adds up all its files each time that it is asked.
   */
  def of(relation: HadoopFsRelation, bytes: BigInt): Option[TableStatistics] =
    relation.location match {
      case index: PartitioningAwareFileIndex
          if relation.fileFormat.getClass == classOf[ParquetFileFormat] =>
        Option(cache.get(index)).filter(_._1 == bytes).map(_._2).getOrElse {
          val conf = relation.sparkSession.sessionState.newHadoopConfWithOptions(relation.options)
          // A file that cannot be read is for the scan to report.
          val sampled = Try(sample(index, conf)).toOption
          cache.put(index, bytes -> sampled)
          sampled
        }
      case _ => None
    }

  private def sample(index: PartitioningAwareFileIndex, conf: Configuration): TableStatistics = {
    val files = index.allFiles().toVector.sortBy(_.getPath.toUri.getRawPath)
    val chosen =
      (0 until SampledFiles).map(n => files(n * (files.size - 1) / (SampledFiles - 1))).distinct
    val ranges = mutable.Map.empty[String, (Double, Double)]
    val sizes = mutable.Map.empty[String, Double].withDefaultValue(0)
    def widen(column: String, value: Any): Unit = value match {
      case _: Int | _: Long =>
        val number = value.asInstanceOf[Number].doubleValue
        val (min, max) = ranges.getOrElse(column, (number, number))
        ranges(column) = (min.min(number), max.max(number))
      case _ =>
    }
    var rows = 0.0
    chosen.foreach(footer(_, conf).getBlocks.forEach { group =>
      rows += group.getRowCount.toDouble
      group.getColumns.forEach { chunk =>
        val name = chunk.getPath.toArray.head
        sizes(name) += chunk.getTotalUncompressedSize.toDouble
        Option(chunk.getStatistics).filter(_.hasNonNullValue).foreach { known =>
          Seq[Any](known.genericGetMin, known.genericGetMax).foreach(widen(name, _))
        }
      }
    })
    val spec = index.partitionSpec()
    spec.partitions.foreach { partition =>
      spec.partitionColumns.fieldNames
        .zip(partition.values.toSeq(spec.partitionColumns))
        .foreach((widen _).tupled)
    }
    val share = chosen.map(_.getLen).sum.toDouble / files.map(_.getLen).sum
    TableStatistics(
      rows / share,
      ranges.toMap,
      sizes.map { case (name, size) => name -> size / rows.max(1) }.toMap)
  }

  private def footer(file: FileStatus, conf: Configuration) = {
    val reader = ParquetFileReader.open(HadoopInputFile.fromStatus(file, conf))
    try reader.getFooter
    finally reader.close()
  }
}
