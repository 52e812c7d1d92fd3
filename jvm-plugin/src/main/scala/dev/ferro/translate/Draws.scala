package dev.ferro.translate

import java.nio.ByteBuffer

import scala.util.hashing.MurmurHash3

import dev.ferro.bridge.Input
import dev.ferro.proto
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.execution.{FilterExec, ProjectExec, SparkPlan}
import org.apache.spark.sql.types.{DoubleType, IntegerType, LongType}

/**
 * Expressions whose value depends on the partition, and on how many rows came before. Where Spark
 * evaluates one for every row, it becomes a column of the input.
 */
object Draws {

  /** The expressions with an attribute for each such draw, and the draw that each stands for. */
  private def hoist(list: Seq[Expression]): (Seq[Expression], Seq[(Attribute, Expression)]) = {
    val draws = Seq.newBuilder[(Attribute, Expression)]
    def replace(e: Expression): Expression = e match {
      case _ if e.deterministic => e
      case _: Rand | _: MonotonicallyIncreasingID | _: SparkPartitionID =>
        val column = AttributeReference(e.prettyName, e.dataType, nullable = false)()
        draws += column -> e
        column
      case _: Alias | _: Cast | _: Floor | _: Ceil | _: Round => e.mapChildren(replace)
      case _: Add | _: Subtract | _: Multiply | _: BinaryComparison if !e.nullable =>
        e.mapChildren(replace)
      case _ => e
    }
    (list.map(replace), draws.result())
  }

  /** An operator's expressions, without the draws that are columns. */
  def evaluated(operator: SparkPlan): Seq[Expression] = operator match {
    case _: ProjectExec | _: FilterExec =>
      hoist(operator.expressions.map(FileColumns.substitute))._1
    case _ => operator.expressions
  }

  def apply(input: Relation, list: Seq[Expression]): (Relation, Seq[Expression]) = {
    val (rewritten, draws) = hoist(list)
    (
      draws.foldLeft(input) { case (relation, (column, draw)) => add(relation, column, draw) },
      rewritten)
  }

  private def add(input: Relation, column: Attribute, draw: Expression): Relation = draw match {
    case random: Rand =>
      uniform(input, column, Option(random.child.eval()).fold(0L)(_.asInstanceOf[Number].longValue))
    case _: MonotonicallyIncreasingID =>
      extend(input, column)(index => Input.longs(index.toLong << 33, 1))
    case _ =>
      val wide = AttributeReference(column.name, LongType)()
      extend(input, wide)(index => Input.longs(index.toLong, 0))
        .project(input.output :+ Alias(Cast(wide, IntegerType), column.name)(column.exprId))
  }

  def uniform(input: Relation, column: Attribute, seed: Long): Relation =
    extend(input, column)(index => Input.longs(state(seed + index), 0))

  /** The state in which Spark's generator starts. */
  private def state(seed: Long) = {
    val bytes = ByteBuffer.allocate(8).putLong(seed).array
    val low = MurmurHash3.bytesHash(bytes, MurmurHash3.arraySeed)
    MurmurHash3.bytesHash(bytes, low).toLong << 32 | Integer.toUnsignedLong(low)
  }

  private def extend(input: Relation, column: Attribute)(parameters: Int => Input) = {
    val id = input.stage.newInput()
    val draw = proto.Draw.newBuilder.setParameters(id).setRandom(column.dataType == DoubleType)
    input.extend(input.output :+ column)(_.setDraw(draw)).bind(id)(parameters)
  }
}
