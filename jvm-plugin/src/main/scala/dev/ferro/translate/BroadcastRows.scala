package dev.ferro.translate

import scala.collection.mutable

import dev.ferro.exec.NativeSource
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.optimizer.BuildLeft
import org.apache.spark.sql.catalyst.plans._
import org.apache.spark.sql.execution.joins.BroadcastNestedLoopJoinExec
import org.apache.spark.sql.ferro.Tasks
import org.apache.spark.sql.types.BooleanType

/** Nested-loop joins that give rows of their broadcast side by whether those have a match. */
object BroadcastRows {
  def areGivenBy(join: BroadcastNestedLoopJoinExec): Boolean =
    (join.joinType, join.buildSide) match {
      case (_: InnerLike, _) | (RightOuter, BuildLeft) => false
      case (RightOuter | FullOuter, _) => true
      case (_, side) => side == BuildLeft
    }

  /**
   * No one task can tell that a broadcast row has no match. So a first job marks the rows that
   * match in each partition, and the driver combines the marks and gives the rows that they select.
   */
  def apply(join: BroadcastNestedLoopJoinExec, stage: Stage): Relation = {
    val buildLeft = join.buildSide == BuildLeft
    val (build, streamed) = if (buildLeft) (join.left, join.right) else (join.right, join.left)
    val mark = AttributeReference("matched", BooleanType, nullable = false)()
    val marks = Joins.translate(
      join.copy(build, streamed),
      new Stage(join.conf),
      ExistenceJoin(mark),
      BuildLeft,
      Seq(mark))
    val sets = Tasks.map(marks.rows) { (_, rows) =>
      Iterator(mutable.BitSet.empty ++= rows.zipWithIndex.collect {
        case (row, number) if row.getBoolean(0) => number
      })
    }
    val matched = sets.fold(mutable.BitSet.empty)(_ |= _)
    val nulls = new GenericInternalRow(streamed.output.size)
    val encode = UnsafeProjection.create(join.output.map(_.dataType).toArray)
    val selected =
      NativeSource.broadcast(build).get.rows().zipWithIndex.flatMap { case (row, number) =>
        val result = join.joinType match {
          case _: ExistenceJoin => Some(new JoinedRow(row, InternalRow(matched(number))))
          case joinType if matched(number) != (joinType == LeftSemi) => None
          case LeftSemi | LeftAnti => Some(row)
          case _ => Some(if (buildLeft) new JoinedRow(row, nulls) else new JoinedRow(nulls, row))
        }
        result.map(encode(_).copy(): InternalRow).iterator
      }
    val rest =
      Relation.ofRows(stage, join.session.sparkContext.parallelize(selected.toVector), join.output)
    val pairs = PartialFunction.condOpt(join.joinType) {
      case LeftOuter | RightOuter => Inner
      case FullOuter => if (buildLeft) RightOuter else LeftOuter
    }
    val parts =
      pairs.map(Joins.translate(join, stage, _, join.buildSide, join.output)).toSeq :+ rest
    Operators.union(parts, join.output, zipped = false)
  }
}
