package dev.ferro.translate

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.execution.datasources.PartitionedFile
import org.apache.spark.sql.types.{LongType, StringType}
import org.apache.spark.unsafe.types.UTF8String

/**
 * `input_file_name()` and its kin, as columns that a scan adds where they are needed. They pass
 * through projections and filters, after all others.
 */
object FileColumns {
  private val Name = AttributeReference("input_file_name", StringType, nullable = false)()
  private val Start = AttributeReference("input_file_block_start", LongType, nullable = false)()
  private val Length = AttributeReference("input_file_block_length", LongType, nullable = false)()

  private val column: PartialFunction[Expression, Expression] = {
    case _: InputFileName => Name
    case _: InputFileBlockStart => Start
    case _: InputFileBlockLength => Length
  }

  def areIn(expression: Expression): Boolean = expression.exists(column.isDefinedAt)

  def substitute(expression: Expression): Expression =
    if (expression.deterministic) expression else expression.transformUp(column)

  def among(needed: Option[AttributeSet]): Seq[Attribute] =
    Seq(Name, Start, Length).filter(column => needed.exists(_.contains(column)))

  def value(name: String, file: PartitionedFile): Any = name match {
    case Name.name => UTF8String.fromString(file.urlEncodedPath)
    case Start.name => file.start
    case _ => file.length
  }
}
