package dev.ferro.translate

import dev.ferro.proto
import dev.ferro.translate.functions.Call
import io.substrait.proto.{AggregateFunction => Measure, AggregateRel, AggregationPhase, Rel}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.types._

/**
 * One of the engine's aggregates, which fills the next `width` columns of Spark's buffer.
 *
 * @param constants
 *   follow the value or the buffer as arguments
 */
final case class Accumulator(
    name: String,
    value: Expression,
    width: Int = 1,
    mode: EvalMode.Value = EvalMode.LEGACY,
    constants: Seq[Literal] = Nil)

/** The table of native aggregate functions, and the operator. */
object Aggregates {
  def accumulators(function: AggregateFunction): Option[Seq[Accumulator]] =
    PartialFunction.condOpt(function) {
      case Count(children) => Seq(count(children))
      case sum: Sum
          if isNumber(sum.child) && !(sum.dataType == LongType && Captured
            .evalMode(sum)
            .contains(EvalMode.TRY)) =>
        Seq(
          Accumulator(
            "sum",
            widen(sum.child, sum.dataType),
            sum.aggBufferAttributes.size,
            Captured.evalMode(sum).get))
      case average: Average if isNumber(average.child) =>
        Seq(
          Accumulator("total", widen(average.child, average.sumDataType)),
          count(average.children))
      case Min(child) if Types.isComparable(child.dataType) => Seq(Accumulator("min", child))
      case Max(child) if Types.isComparable(child.dataType) => Seq(Accumulator("max", child))
      case First(child, ignoreNulls) =>
        Seq(Accumulator(if (ignoreNulls) "first_not_null" else "first", child, 2))
      case Last(child, ignoreNulls) =>
        Seq(Accumulator(if (ignoreNulls) "last_not_null" else "last", child, 2))
      case BitAndAgg(child) => Seq(Accumulator("bit_and", child))
      case BitOrAgg(child) => Seq(Accumulator("bit_or", child))
      case BitXorAgg(child) => Seq(Accumulator("bit_xor", child))
      case _: StddevPop | _: StddevSamp | _: VariancePop | _: VarianceSamp | _: Skewness |
          _: Kurtosis =>
        val width = function.aggBufferAttributes.size
        Seq(moments(s"moments${width - 1}", function.children.head, width))
      case _: RegrReplacement => Seq(moments("moments2", function.children.head, 3))
      case _: Covariance => Seq(moments("covariance", pair(function.children), 4))
      case _: PearsonCorrelation => Seq(moments("correlation", pair(function.children), 6))
      case _: RegrSlope | _: RegrIntercept =>
        val (y, x) = (function.children.head, function.children.last)
        Seq(
          moments("covariance", pair(Seq(x, y)), 4),
          moments("moments2", CaseWhen(Seq(IsNotNull(y) -> x)), 3))
      case by: MaxMinBy if by.children.forall(e => Types.isKnown(e.dataType)) =>
        Seq(typed(if (by.isInstanceOf[MaxBy]) "max_by" else "min_by", pair(by.children), width = 2))
      case list: CollectList if Types.isKnown(list.dataType) && skipsNulls(list) =>
        Seq(typed("collect_list", list.child))
      case set: CollectSet
          if Types.isKnown(set.dataType) && skipsNulls(set) && !Types.hasFloats(
            set.dataType) && !Types.holds(set.dataType)(_ == BinaryType) =>
        Seq(typed("collect_set", set.child))
      case Percentile(value, _, Literal(1L, _), _, _, _) => Seq(typed("counts", value))
      case percentile: PercentileDisc => Seq(typed("counts", percentile.child))
      case mode: Mode if Types.isPlain(mode.dataType) && mode.dataType != BinaryType =>
        Seq(typed("counts", mode.child))
      case approximate: ApproximatePercentile if isNumber(approximate.child) =>
        val accuracy = approximate.accuracyExpression.eval().asInstanceOf[Number].longValue
        Seq(
          Accumulator(
            "quantiles",
            widen(approximate.child, DoubleType),
            constants = Seq(Literal(1.0 / accuracy))))
      case distinct: HyperLogLogPlusPlus
          if Types.isKnown(
            distinct.child.dataType) && distinct.aggBufferAttributes.size < MaxWords =>
        val words = distinct.aggBufferAttributes.size
        val hash = CaseWhen(Seq(IsNotNull(distinct.child) -> new XxHash64(Seq(distinct.child))))
        // There are ten registers to a word, and a power of two of them.
        Seq(
          Accumulator(
            "hyperloglog",
            hash,
            words,
            constants = Seq(Literal(31 - Integer.numberOfLeadingZeros(10 * words)))))
      // Spark has aggregated by the pivot column before, so each of its values comes at most once.
      case pivot: PivotFirst
          if pivot.pivotColumnValues.distinct == pivot.pivotColumnValues && Types.isPlain(
            pivot.pivotColumn.dataType) &&
            !Seq(FloatType, DoubleType, BinaryType).contains(pivot.pivotColumn.dataType) =>
        pivot.pivotColumnValues.map { value =>
          Accumulator(
            "max",
            CaseWhen(
              Seq(
                EqualNullSafe(
                  pivot.pivotColumn,
                  Literal(value, pivot.pivotColumn.dataType)) -> pivot.valueColumn)))
        }
      case bloom: BloomFilterAggregate if Types.isIntegral(bloom.child.dataType) =>
        val header = bloom.serialize(bloom.createAggregationBuffer()).take(16)
        Seq(
          Accumulator(
            "bloom_filter",
            widen(bloom.child, LongType),
            constants = Seq(Literal(header))))
    }

  private def skipsNulls(collect: Expression) = !Captured.flag(collect).contains(false)

  /** Whether this Spark's merge of moments has a case for an empty side. */
  private val SkipsEmpty =
    new StddevPop(Literal(0.0)).mergeExpressions.exists(_.exists(_.isInstanceOf[Or]))

  private def moments(name: String, value: Expression, width: Int) =
    Accumulator(name, value, width, constants = Seq(Literal(SkipsEmpty)))

  private val MaxWords = 2000

  private def pair(values: Seq[Expression]) = CreateNamedStruct(
    Seq(Literal("a"), values.head, Literal("b"), values.last))

  /** For a function whose buffer does not show the type of its values. */
  private def typed(name: String, value: Expression, width: Int = 1) =
    Accumulator(name, value, width, constants = Seq(Literal(null, value.dataType)))

  private def isNumber(e: Expression) =
    e.dataType.isInstanceOf[NumericType] && Types.isPlain(e.dataType)

  /** A decimal is summed as it is. */
  private def widen(e: Expression, to: DataType) =
    if (to.isInstanceOf[DecimalType] || e.dataType == to) e else Cast(e, to, None, EvalMode.LEGACY)

  /** Spark does not evaluate an argument that cannot be null. */
  private def count(arguments: Seq[Expression]) = Accumulator(
    "count",
    arguments.filter(_.nullable) match {
      case Seq() => Literal.TrueLiteral
      case Seq(only) => only
      case several =>
        CaseWhen(
          Seq(several.map(IsNotNull(_): Expression).reduce(And(_, _)) -> Literal.TrueLiteral))
    }
  )

  /** Each accumulator with its columns of the buffer. */
  def layout(
      function: AggregateFunction,
      buffer: Seq[Attribute]): Seq[(Accumulator, Seq[Attribute])] = {
    val parts = accumulators(function).get
    parts.zip(parts.scanLeft(0)(_ + _.width)).map { case (part, start) =>
      part -> buffer.slice(start, start + part.width)
    }
  }

  /** A function's result, over the columns that hold its buffer. */
  def evaluation(function: AggregateFunction, buffer: Seq[Attribute]): Expression = function match {
    case declared: DeclarativeAggregate =>
      val columns = AttributeMap(function.aggBufferAttributes.zip(buffer))
      declared.evaluateExpression.transform { case a: Attribute => columns(a) }
    case _: PivotFirst => CreateArray(buffer)
    // Beside DISTINCT most groups have seen no value, and need no call to the JVM.
    case sketch: HyperLogLogPlusPlus =>
      val isEmpty = EqualTo(Greatest(buffer), Literal(0L))
      val words = Call("struct", buffer).as(sketch.aggBufferSchema)
      If(isEmpty, Literal(0L), Finish(Finish.Function(sketch), Seq(words)))
    case _ => Finish(Finish.Function(function.asInstanceOf[ImperativeAggregate]), buffer)
  }

  def apply(aggregate: BaseAggregateExec, child: Relation): Relation = {
    val calls = aggregate.aggregateExpressions
    def merges(call: AggregateExpression) = call.mode == Final || call.mode == PartialMerge
    val buffers = calls.map(_.aggregateFunction.aggBufferAttributes.map(_.newInstance(): Attribute))
    // The buffers to merge are the last columns, whatever their names.
    val incoming = calls.zip(buffers).filter(call => merges(call._1)).flatMap(_._2)
    val named = child.named(child.output.dropRight(incoming.size) ++ incoming)
    val parts = calls.zip(buffers).flatMap { case (call, buffer) =>
      layout(call.aggregateFunction, buffer).map(call -> _)
    }
    val always = parts.collect {
      case (call, (part, _)) if !merges(call) && call.filter.isEmpty => part.value
    }.distinct
    val (input, rewritten) = named.sharing(always)
    val shared = always.zip(rewritten).toMap

    val options =
      proto.Aggregate.newBuilder.setPartial(aggregate.requiredChildDistributionExpressions.isEmpty)
    val result =
      AggregateRel.newBuilder.setAdvancedExtension(Stage.enhancement(_.setAggregate(options)))
    val grouping = AggregateRel.Grouping.newBuilder
    aggregate.groupingExpressions.zipWithIndex.foreach { case (key, number) =>
      result.addGroupingExpressions(input.expressions(key))
      grouping.addExpressionReferences(number)
    }
    parts.foreach { case (call, (part, buffer)) =>
      val function = Measure.newBuilder
        .setFunctionReference(input.stage.anchor(part.name))
        .setOutputType(Types(buffer.head.dataType))
        .addOptions(Expressions.modeOption(part.mode))
        .setPhase(if (merges(call)) AggregationPhase.AGGREGATION_PHASE_INTERMEDIATE_TO_INTERMEDIATE
        else AggregationPhase.AGGREGATION_PHASE_INITIAL_TO_INTERMEDIATE)
      val arguments = if (merges(call)) buffer else Seq(shared.getOrElse(part.value, part.value))
      (arguments ++ part.constants).foreach(e =>
        function.addArguments(Expressions.argument(input.expressions(e))))
      val measure = AggregateRel.Measure.newBuilder.setMeasure(function)
      if (!merges(call))
        call.filter.foreach(condition => measure.setFilter(input.expressions(condition)))
      result.addMeasures(measure)
    }
    result.addGroupings(grouping)

    val keys = aggregate.groupingExpressions.map(_.toAttribute)
    val grouped = input.next(keys ++ buffers.flatten) { (rel, common) =>
      Rel.newBuilder.setAggregate(result.setCommon(common).setInput(rel))
    }
    if (calls.exists(call => call.mode == Partial || call.mode == PartialMerge))
      grouped.named(aggregate.output)
    else {
      val results = calls.zip(buffers).map { case (call, buffer) =>
        grouped.expressions(evaluation(call.aggregateFunction, buffer))
      }
      grouped
        .projectValues(
          keys.indices.map(Expressions.column) ++ results,
          keys ++ aggregate.aggregateAttributes)
        .project(aggregate.resultExpressions)
    }
  }
}
