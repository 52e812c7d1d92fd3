package dev.ferro.translate

import java.util.Locale

import scala.collection.mutable
import scala.util.Try

import dev.ferro.translate.functions.{Body, Call, Functions, NativeOnly}
import io.substrait.proto.{Expression => Rex, FunctionArgument, FunctionOption, SortField}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.objects.StaticInvoke
import org.apache.spark.sql.execution.{
  ExecSubqueryExpression,
  InSubqueryExec,
  ScalarSubquery,
  SparkPlan
}
import org.apache.spark.sql.ferro.FerroConf
import org.apache.spark.sql.types.BinaryType

/** Translates expressions over one input. Their subqueries must have finished. */
final class Expressions(stage: Stage, input: Seq[Attribute]) extends PredicateHelper {
  import Expressions._

  private val ordinals = new AttributeSeq(input)

  /** The native form of an expression, backed by the JVM's for whatever that cannot do. */
  def apply(expression: Expression): Rex = withResults(expression) match {
    case Alias(child, _) => apply(child)
    case e if !e.deterministic || form(e, stage.keptOnJvm) == OnJvm => jvm(e)
    case e @ (_: Attribute | _: Literal) => native(e, depth = 0)
    case e if e.exists(_.isInstanceOf[NativeOnly]) => native(e, depth = 0)
    case e => stage.function("guarded", Seq(native(e, depth = 0), jvm(e)), e)
  }

  /** A filter's conjuncts, in the order in which Spark's generated code tests them. */
  def conjuncts(condition: Expression): Rex = {
    val all = Functions.call(condition).filter(_.name == "and").fold(Seq(condition))(_.arguments)
    val (notNull, others) = all.partition {
      case IsNotNull(child) => isNullIntolerant(child)
      case _ => false
    }
    var unchecked = AttributeSet(notNull)
    val tested = others.flatMap { conjunct =>
      val checks = conjunct.references.intersect(unchecked)
      unchecked --= checks
      checks.toSeq.map(IsNotNull(_)) :+ conjunct
    }
    val ordered = tested ++ notNull.filter(_.children.head match {
      case column: Attribute => unchecked.contains(column)
      case _ => true
    })
    stage.function("and", ordered.map(apply), condition)
  }

  def ordinal(attribute: Attribute): Int = {
    val found = ordinals.indexOf(attribute.exprId)
    require(found >= 0, s"$attribute is not among ${input.mkString(", ")}")
    found
  }

  private def native(expression: Expression, depth: Int): Rex = {
    def child(e: Expression) = native(e, depth + 1)
    val tooDeep = depth >= MaxDepth && !expression.exists(_.isInstanceOf[NativeOnly])
    (if (tooDeep) OnJvm else form(expression, stage.keptOnJvm)) match {
      case Column(attribute) => column(ordinal(attribute))
      case Constant(literal) if Types.isExpressible(literal) => Types.literal(literal)
      case Constant(nested) =>
        val row = InterpretedUnsafeProjection.createProjection(Seq(nested))(EmptyRow)
        stage.function(
          "reinterpret",
          Seq(Types.literal(Literal(row.getBinary(0), BinaryType))),
          nested)
      case Function(Call(name, Body(parameters, body) +: others, _)) =>
        val captured = body.collect {
          case a: AttributeReference if ordinals.indexOf(a.exprId) >= 0 => a
        }.distinct
        val inner = new Expressions(stage, parameters ++ captured).native(body, depth + 1)
        stage.function(name, inner +: (others ++ captured).map(child), expression)
      case Function(call) =>
        stage.function(call.name, call.arguments.map(child), expression, call.mode)
      case Branches(CaseWhen(branches, otherwise)) =>
        val result = Rex.IfThen.newBuilder.setElse(
          child(otherwise.getOrElse(Literal.create(null, expression.dataType))))
        branches.foreach { case (condition, value) =>
          result.addIfs(
            Rex.IfThen.IfClause.newBuilder.setIf(child(condition)).setThen(child(value)))
        }
        Rex.newBuilder.setIfThen(result).build
      case OnJvm => jvm(expression)
    }
  }

  /**
   * The JVM is given only columns, and the results of any parts that only the engine can evaluate.
   */
  private def jvm(expression: Expression): Rex = {
    val arguments = mutable.LinkedHashMap.empty[Any, (Int, Rex)]
    def argument(key: Any, value: Expression, rex: => Rex) =
      BoundReference(
        arguments.getOrElseUpdate(key, (arguments.size, rex))._1,
        value.dataType,
        nullable = true)
    val bound = expression.transformDown {
      case a: AttributeReference => argument(ordinal(a), a, column(ordinal(a)))
      case step: NativeOnly => argument(step, step, native(step, depth = 0))
    }
    val id = stage.jvmExpression(bound, arguments.size)
    stage.function(
      "jvm",
      Types.literal(Literal(id)) +: arguments.values.map(_._2).toSeq,
      expression)
  }
}

object Expressions {

  /** Deeper parts of an expression run on the JVM, which bounds the engine's recursion. */
  private val MaxDepth = 48

  private sealed trait Form
  private final case class Column(attribute: Attribute) extends Form
  private final case class Constant(literal: Literal) extends Form
  private final case class Function(call: Call) extends Form
  private final case class Branches(expression: CaseWhen) extends Form
  private case object OnJvm extends Form

  private def form(expression: Expression, kept: Set[String]): Form = expression match {
    case _ if kept.nonEmpty && isListed(expression, kept) => OnJvm
    case attribute: Attribute => Column(attribute)
    case literal: Literal =>
      if (Types.isExpressible(literal) || Types.isKnown(literal.dataType)) Constant(literal)
      else OnJvm
    case branches: CaseWhen if Types.isCarried(branches.dataType) => Branches(branches)
    case _ =>
      Functions
        .call(expression)
        .filter(_.arguments.forall(argument => Types.isCarried(argument.dataType))) match {
        case Some(Call(Functions.Identity, Seq(other), _)) => form(other, kept)
        case call => call.fold[Form](OnJvm)(Function(_))
      }
  }

  private def isListed(e: Expression, names: Set[String]) =
    e.children.nonEmpty && Seq(e.prettyName, e.getClass.getName).map(FerroConf.folded).exists(names)

  /** The names of an operator's expressions that are called on the JVM, a batch at a time. */
  def jvmNames(operator: SparkPlan, kept: Set[String]): Seq[String] =
    (if (operator.children.isEmpty) Nil
     else Draws.evaluated(operator).flatMap(jvmParts(kept))).map {
      case udf: PythonUDF => udf.name + InPython
      case udf: UserDefinedExpression => udf.name
      case call: StaticInvoke => call.functionName
      case other => other.prettyName.toLowerCase(Locale.ROOT)
    }.distinct

  private val InPython = " in Python"

  def reason(jvmNames: Seq[String]): String = {
    val place = if (jvmNames.exists(_.endsWith(InPython))) "" else " on the JVM"
    s"It calls ${jvmNames.mkString(", ")}$place, a batch at a time. The support page lists the functions that could take its place."
  }

  private def jvmParts(kept: Set[String])(expression: Expression): Seq[Expression] =
    expression match {
      case _: WindowFrame | _: SpecialFrameBoundary => Nil
      case _: BloomFilterMightContain if isListed(expression, kept) => Seq(expression)
      case udf: PythonUDF => udf +: udf.children.flatMap(jvmParts(kept))
      case generator: Generator => Generators.array(generator).toSeq.flatMap(jvmParts(kept))
      case _: Unevaluable | _: aggregate.AggregateFunction | _: ExecSubqueryExpression |
          _: BloomFilterMightContain =>
        expression.children.flatMap(jvmParts(kept))
      case GetStructField(_: ScalarSubquery, _, _) => Nil
      case Alias(child, _) => jvmParts(kept)(child)
      case _ if !expression.deterministic => Seq(expression)
      case _ =>
        form(expression, kept) match {
          case Function(call) => call.arguments.flatMap(jvmParts(kept))
          case Branches(branches) => branches.children.flatMap(jvmParts(kept))
          case OnJvm => Seq(expression)
          case _ => Nil
        }
    }

  /**
   * Puts subqueries' results in their places, and folds what then is constant and does not fail.
   */
  private def withResults(expression: Expression): Expression =
    if (!ExecSubqueryExpression.hasSubquery(expression)) expression
    else {
      expression.transformUp {
        case scalar: ScalarSubquery => Literal(scalar.eval(EmptyRow), scalar.dataType)
        case in: InSubqueryExec => InSet(in.child, in.values().get.toSet)
        case e @ GetStructField(_: Literal, _, _) => Literal(e.eval(EmptyRow), e.dataType)
        case e => folded(e)
      }
    }

  /** The value of a constant expression, unless evaluating it fails. */
  def folded(e: Expression): Expression =
    if (e.foldable && e.children.nonEmpty) Try(Literal(e.eval(EmptyRow), e.dataType)).getOrElse(e)
    else e

  def field(ordinal: Int): Rex.FieldReference = {
    val segment = Rex.ReferenceSegment.newBuilder.setStructField(
      Rex.ReferenceSegment.StructField.newBuilder.setField(ordinal))
    Rex.FieldReference.newBuilder
      .setDirectReference(segment)
      .setRootReference(Rex.FieldReference.RootReference.newBuilder)
      .build
  }

  def column(ordinal: Int): Rex = Rex.newBuilder.setSelection(field(ordinal)).build

  def argument(value: Rex): FunctionArgument = FunctionArgument.newBuilder.setValue(value).build

  def modeOption(mode: EvalMode.Value): FunctionOption =
    FunctionOption.newBuilder.setName("mode").addPreference(mode.toString).build

  def sortField(order: SortOrder, ordinal: Int): SortField = {
    val direction = (order.direction, order.nullOrdering) match {
      case (Ascending, NullsFirst) => SortField.SortDirection.SORT_DIRECTION_ASC_NULLS_FIRST
      case (Ascending, _) => SortField.SortDirection.SORT_DIRECTION_ASC_NULLS_LAST
      case (_, NullsFirst) => SortField.SortDirection.SORT_DIRECTION_DESC_NULLS_FIRST
      case _ => SortField.SortDirection.SORT_DIRECTION_DESC_NULLS_LAST
    }
    SortField.newBuilder.setExpr(column(ordinal)).setDirection(direction).build
  }

  def sortKey(order: SortOrder, ordinal: Int): dev.ferro.proto.SortKey =
    dev.ferro.proto.SortKey.newBuilder
      .setColumn(ordinal)
      .setDescending(order.direction == Descending)
      .setNullsFirst(order.nullOrdering == NullsFirst)
      .build
}
