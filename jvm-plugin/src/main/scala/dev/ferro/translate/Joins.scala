package dev.ferro.translate

import dev.ferro.bridge.Input
import dev.ferro.exec.NativeSource
import dev.ferro.proto
import dev.ferro.rewrite.{Harmless, HashJoinStrategy}
import io.substrait.proto.{ComparisonJoinKey, HashJoinRel, Rel}
import io.substrait.proto.HashJoinRel.{BuildInput, JoinType => Kind}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.optimizer.{BuildLeft, BuildRight, BuildSide}
import org.apache.spark.sql.catalyst.plans._
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.QueryStageExec
import org.apache.spark.sql.execution.joins._
import org.apache.spark.sql.ferro.Tasks

/** Every join is the engine's hash join. A nested-loop join is one with no keys. */
object Joins extends PredicateHelper {
  val kind: PartialFunction[JoinType, Kind] = {
    case _: InnerLike => Kind.JOIN_TYPE_INNER
    case LeftOuter => Kind.JOIN_TYPE_LEFT
    case RightOuter => Kind.JOIN_TYPE_RIGHT
    case FullOuter => Kind.JOIN_TYPE_OUTER
    case LeftSemi => Kind.JOIN_TYPE_LEFT_SEMI
    case LeftAnti => Kind.JOIN_TYPE_LEFT_ANTI
    case _: ExistenceJoin => Kind.JOIN_TYPE_LEFT_MARK
  }

  def apply(join: BaseJoinExec, stage: Stage, needed: Option[AttributeSet]): Relation = {
    val output = join.output.filter(column => needed.forall(_.contains(column)))
    join match {
      case loop: BroadcastNestedLoopJoinExec if BroadcastRows.areGivenBy(loop) =>
        BroadcastRows(loop, stage)
      case _ => translate(join, stage, join.joinType, buildSide(join), output)
    }
  }

  private[translate] def translate(
      join: BaseJoinExec,
      stage: Stage,
      joinType: JoinType,
      side: BuildSide,
      output: Seq[Attribute]): Relation = {
    def input(child: SparkPlan, keys: Seq[Expression]) = {
      val needed = AttributeSet(output ++ keys ++ join.condition)
      NativeSource(child, stage, Some(needed)).withKeys(keys)
    }
    val band = this.band(join)
    val (ownLeft, ownRight) = band.getOrElse((join.leftKeys, join.rightKeys))
    val ((left, leftKeys), (right, rightKeys)) =
      (input(join.left, ownLeft), input(join.right, ownRight))
    val (build, buildKeys) = if (side == BuildLeft) (join.left, ownLeft) else (join.right, ownRight)
    val options = proto.Join.newBuilder.setNullAware(join match {
      case broadcast: BroadcastHashJoinExec => broadcast.isNullAwareAntiJoin
      case _ => false
    })
    val (ends, equated) = leftKeys.zip(rightKeys).partition(_ => band.nonEmpty)
    ends.foreach { case (a, b) => options.addLeftBand(a).addRightBand(b) }
    NativeSource.broadcast(build).foreach { exchange =>
      val keys = BindReferences.bindReferences(buildKeys, build.output).map(_.canonicalized)
      options.setShared(exchange.tableName(keys))
    }
    val result = HashJoinRel.newBuilder
      .setLeft(left.rel)
      .setRight(right.rel)
      .setType(kind(joinType))
      .setBuildInput(
        if (side == BuildLeft) BuildInput.BUILD_INPUT_LEFT else BuildInput.BUILD_INPUT_RIGHT)
      .setAdvancedExtension(Stage.enhancement(_.setJoin(options)))
    val equal = ComparisonJoinKey.ComparisonType.newBuilder.setSimple(
      ComparisonJoinKey.SimpleComparisonType.SIMPLE_COMPARISON_TYPE_EQ)
    equated.foreach { case (a, b) =>
      result.addKeys(
        ComparisonJoinKey.newBuilder
          .setLeft(Expressions.field(a))
          .setRight(Expressions.field(b))
          .setComparison(equal))
    }
    join.condition.foreach(e =>
      result.setPostJoinFilter(new Expressions(stage, left.output ++ right.output)(e)))
    val columns = new Expressions(
      stage,
      joinType match {
        case ExistenceJoin(exists) => left.output :+ exists
        case _ => left.output ++ right.output
      })
    val inputs = (left.inputs ++ right.inputs).reduce { (a, b) =>
      if (join.isInstanceOf[CartesianProductExec])
        Tasks.map(a.cartesian(b))((_, pairs) => pairs.map(pair => pair._1 ++ pair._2))
      else Tasks.zip[Int, Input](a, b)
    }
    val emitted = output.map(columns.ordinal)
    Relation(
      stage,
      common => Rel.newBuilder.setHashJoin(result.setCommon(Relation.emit(common, emitted))),
      output,
      Some(inputs))
  }

  /** Without keys, the low and high end of an interval on each side, which must overlap. */
  private def band(join: BaseJoinExec): Option[(Seq[Expression], Seq[Expression])] = {
    def isOn(side: SparkPlan, e: Expression) =
      e.references.nonEmpty && e.references.subsetOf(side.outputSet) &&
        Types.isComparable(e.dataType) && UnsafeRow.isFixedLength(e.dataType)
    val ascending = join.condition
      .filter(join.leftKeys.isEmpty && Harmless(_))
      .toSeq
      .flatMap(splitConjunctivePredicates)
      .collect {
        case e @ (_: LessThan | _: LessThanOrEqual) => (e.children.head, e.children.last)
        case e @ (_: GreaterThan | _: GreaterThanOrEqual) => (e.children.last, e.children.head)
      }
    def from(low: SparkPlan, high: SparkPlan) =
      ascending.find(pair => isOn(low, pair._1) && isOn(high, pair._2))
    for (a <- from(join.left, join.right); b <- from(join.right, join.left))
      yield (Seq(a._1, b._2), Seq(b._1, a._2))
  }

  /** Where no hint and no broadcast decides, the side that has turned out smaller is built. */
  private def buildSide(join: BaseJoinExec): BuildSide = join match {
    case shuffled: ShuffledHashJoinExec =>
      val estimate = shuffled.getTagValue(HashJoinStrategy.SmallerSide)
      val measured = size(join.left).zip(size(join.right)).map { case (a, b) =>
        if (a < b) BuildLeft else BuildRight
      }
      estimate.fold(shuffled.buildSide)(measured.headOption.getOrElse(_))
    case broadcast: BroadcastHashJoinExec => broadcast.buildSide
    case loop: BroadcastNestedLoopJoinExec => loop.buildSide
    case _ => BuildRight
  }

  /** The bytes of the largest stage that a plan reads, if it reads nothing else. */
  private def size(plan: SparkPlan): Option[BigInt] = {
    val sizes = plan.collectLeaves().map {
      case stage: QueryStageExec => stage.computeStats().map(_.sizeInBytes)
      case _ => None
    }
    if (sizes.forall(_.nonEmpty)) Some(sizes.flatten.max) else None
  }

}
