package dev.ferro.translate

import dev.ferro.bridge.JvmOperator
import dev.ferro.proto
import io.substrait.proto.{ConsistentPartitionWindowRel, Rel}
import io.substrait.proto.Expression.WindowFunction.{Bound, BoundsType}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression
import org.apache.spark.sql.execution.window.{WindowExec, WindowGroupLimitExec}
import org.apache.spark.sql.ferro.Shims
import org.apache.spark.sql.types._

object Windows {

  /** A function of the engine's, which gives these columns. Its `inputs` are columns too. */
  private final case class Part(
      name: String,
      inputs: Seq[Expression],
      constants: Seq[Expression],
      output: Seq[Attribute],
      mode: EvalMode.Value = EvalMode.LEGACY)

  private val ranks: PartialFunction[Expression, String] = {
    case _: RowNumber => "row_number"
    case _: Rank => "rank"
    case _: DenseRank => "dense_rank"
    case _: PercentRank => "percent_rank"
    case _: CumeDist => "cume_dist"
  }

  private def calls(window: WindowExec): Seq[WindowExpression] =
    window.windowExpression.flatMap(_.collect { case call: WindowExpression => call })

  def obstacle(window: WindowExec): Option[String] = calls(window).collectFirst {
    case call if parts(call.windowFunction).isEmpty =>
      s"The window function ${call.windowFunction.sql} has no native form. The support page lists those that have."
    case call if bounds(call, window).exists(_.isEmpty) =>
      s"The frame ${call.windowSpec.frameSpecification.sql} has no native form over this key. Cast the key to fewer digits, or use ROWS."
  }

  private def parts(function: Expression): Option[Seq[Part]] = {
    def one(name: String, inputs: Seq[Expression], constants: Expression*) =
      Some(Seq(Part(name, inputs, constants, Seq(AttributeReference(name, function.dataType)()))))
    def constant(e: Expression) = Literal(e.eval(EmptyRow), e.dataType)
    function match {
      case _ if ranks.isDefinedAt(function) => one(ranks(function), Nil)
      case NTile(buckets) => one("ntile", Nil, constant(buckets))
      case f: FrameLessOffsetWindowFunction if !(f.ignoreNulls && f.offset.eval(EmptyRow) == 0) =>
        val default = if (f.default.dataType == NullType) Cast(f.default, f.dataType) else f.default
        one("offset", Seq(f.input, default), constant(f.offset), Literal(f.ignoreNulls))
      case f: NthValue => one("nth_value", Seq(f.input), constant(f.offset), Literal(f.ignoreNulls))
      case AggregateExpression(f, _, false, None, _) if Aggregates.accumulators(f).nonEmpty =>
        val layout = Aggregates.layout(f, f.aggBufferAttributes.map(_.newInstance()))
        Some(layout.map { case (part, buffer) =>
          Part(part.name, Seq(part.value), part.constants, buffer, part.mode)
        })
      case _ => None
    }
  }

  /** The lower and the upper bound, each with its value for each row if it has one. */
  private def bounds(
      call: WindowExpression,
      window: WindowExec): Seq[Option[(Bound.Builder, Option[Expression])]] = {
    val frame = call.windowSpec.frameSpecification.asInstanceOf[SpecifiedWindowFrame]
    Seq(frame.lower, frame.upper).map {
      case CurrentRow => Some((Bound.newBuilder.setCurrentRow(Bound.CurrentRow.newBuilder), None))
      case _: SpecialFrameBoundary =>
        Some((Bound.newBuilder.setUnbounded(Bound.Unbounded.newBuilder), None))
      case offset if frame.frameType == RowFrame =>
        val rows = offset.eval(EmptyRow).asInstanceOf[Int].toLong
        val bound =
          if (rows < 0) Bound.newBuilder.setPreceding(Bound.Preceding.newBuilder.setOffset(-rows))
          else Bound.newBuilder.setFollowing(Bound.Following.newBuilder.setOffset(rows))
        Some((bound, None))
      case offset =>
        val value = boundValue(window.orderSpec.head, offset, window.conf.sessionLocalTimeZone)
        value.map(value => (Bound.newBuilder.setFollowing(Bound.Following.newBuilder), Some(value)))
    }
  }

  /** The value at which a RANGE frame ends, by the arithmetic that Spark uses for it. */
  private def boundValue(order: SortOrder, offset: Expression, zone: String): Option[Expression] = {
    val key = order.child
    val signed = if (order.direction == Descending) UnaryMinus(offset) else offset
    val value = PartialFunction.condOpt((key.dataType, signed.dataType)) {
      case (DateType, IntegerType) => DateAdd(key, signed)
      case (DateType, _: YearMonthIntervalType) => DateAddYMInterval(key, signed)
      case (DateType, _: DayTimeIntervalType) => DateAdd(key, ExtractANSIIntervalDays(signed))
      case (TimestampType | TimestampNTZType, _: YearMonthIntervalType) =>
        TimestampAddYMInterval(key, signed, Some(zone))
      case (TimestampType | TimestampNTZType, _) => Shims.addInterval(key, signed, zone)
      case (a: DecimalType, b) if a == b && a.precision < DecimalType.MAX_PRECISION =>
        Add(key, signed)
      case (a, b) if a == b && !a.isInstanceOf[DecimalType] => Add(key, signed)
    }
    value.map(_.transformUp { case e => Expressions.folded(e) })
  }

  /** A decimal key gets one more digit, which is what a bound's value needs. */
  private def orderKey(key: Expression): Expression = key.dataType match {
    case d: DecimalType if d.precision < DecimalType.MAX_PRECISION =>
      Cast(key, DecimalType(d.precision + 1, d.scale))
    case _ => key
  }

  def apply(window: WindowExec, child: Relation): Relation = {
    val functions = calls(window).map(call =>
      (call, parts(call.windowFunction).get, bounds(call, window).flatten))
    val order = window.orderSpec.map(key => orderKey(key.child))
    val arguments = functions.flatMap { case (_, parts, bounds) =>
      parts.flatMap(_.inputs) ++ bounds.flatMap(_._2)
    }
    val (keys, values) = ((window.partitionSpec ++ order).distinct, arguments.distinct)
    val (keyed, keyOrdinals) = child.withOrderedKeys(keys)
    val (input, ordinals) = keyed.withKeys(values)
    val (position, ordinal) = (keys.zip(keyOrdinals).toMap, values.zip(ordinals).toMap)

    val result = ConsistentPartitionWindowRel.newBuilder
    window.partitionSpec.foreach(key =>
      result.addPartitionExpressions(Expressions.column(position(key))))
    window.orderSpec.zip(order).foreach { case (spec, key) =>
      result.addSorts(Expressions.sortField(spec, position(key)))
    }
    for ((call, parts, bounds) <- functions; part <- parts) {
      val rows =
        call.windowSpec.frameSpecification.asInstanceOf[SpecifiedWindowFrame].frameType == RowFrame
      val function = ConsistentPartitionWindowRel.WindowRelFunction.newBuilder
        .setFunctionReference(child.stage.anchor(part.name))
        .setOutputType(Types(part.output.head.dataType))
        .addOptions(Expressions.modeOption(part.mode))
        .setBoundsType(if (rows) BoundsType.BOUNDS_TYPE_ROWS else BoundsType.BOUNDS_TYPE_RANGE)
        .setLowerBound(bounds.head._1)
        .setUpperBound(bounds.last._1)
      def columns(values: Seq[Expression]) = values.map(value => Expressions.column(ordinal(value)))
      val values = columns(part.inputs) ++ part.constants.map(input.expressions(_)) ++ columns(
        bounds.flatMap(_._2))
      values.foreach(value => function.addArguments(Expressions.argument(value)))
      result.addWindowFunctions(function)
    }

    val sparkResults = functions.map(function => Alias(function._1, "spark")())
    val bySpark = AttributeReference("bySpark", BooleanType, nullable = false)()
    result.setAdvancedExtension(sparkOperator(window, sparkResults, input))
    val added =
      functions.flatMap(_._2).flatMap(_.output) ++ sparkResults.map(_.toAttribute) :+ bySpark
    val computed = input.next(input.output ++ added) { (rel, common) =>
      Rel.newBuilder.setWindow(result.setCommon(common).setInput(rel))
    }

    val results = functions
      .zip(sparkResults)
      .map { case ((call, parts, _), spark) =>
        val own = call.windowFunction match {
          case AggregateExpression(f, _, _, _, _) =>
            Aggregates.evaluation(f, parts.flatMap(_.output))
          case _ => parts.head.output.head
        }
        call -> If(bySpark, spark.toAttribute, own)
      }
      .toMap
    val list = window.windowExpression.map(_.transformUp { case call: WindowExpression =>
      results(call)
    })
    computed.project(child.output ++ list.map(_.asInstanceOf[NamedExpression]))
  }

  /** Spark's own window, for a partition that exceeds memory. */
  private def sparkOperator(window: WindowExec, results: Seq[Alias], input: Relation) = {
    val operator = JvmOperator(input.output, input.stage.batchSize)(
      WindowExec(results, window.partitionSpec, window.orderSpec, _))
    val options = proto.Window.newBuilder.setOperator(input.stage.jvmOperator(operator))
    results.foreach(column => options.addResultTypes(Types(column.dataType).toByteString))
    Stage.enhancement(_.setWindow(options))
  }

  def groupLimit(limit: WindowGroupLimitExec, child: Relation): Relation = {
    val (input, ordinals) =
      child.withOrderedKeys(limit.partitionSpec ++ limit.orderSpec.map(_.child))
    val (partition, order) = ordinals.splitAt(limit.partitionSpec.size)
    val options =
      proto.GroupLimit.newBuilder.setRank(ranks(limit.rankLikeFunction)).setLimit(limit.limit)
    options.setPartial(
      !SortOrder.orderingSatisfies(limit.child.outputOrdering, limit.requiredChildOrdering.head))
    partition.foreach(options.addPartition)
    limit.orderSpec.zip(order).foreach { case (spec, ordinal) =>
      options.addOrder(Expressions.sortKey(spec, ordinal))
    }
    input.extend(input.output)(_.setGroupLimit(options)).leading(child.output)
  }
}
