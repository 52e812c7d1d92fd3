package dev.ferro.translate.functions

import dev.ferro.translate.Types
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types._

/** Arrays and maps, and the functions that take a lambda. */
object Collections extends Family {
  private val simple = named(
    "ArrayContains" -> "array_contains",
    "ArrayPosition" -> "array_position",
    "ArrayRemove" -> "array_remove",
    "ArrayMin" -> "array_min",
    "ArrayMax" -> "array_max",
    "ArrayInsert" -> "array_insert",
    "ArrayAppend" -> "array_append",
    "Slice" -> "slice",
    "Flatten" -> "flatten",
    "MapKeys" -> "map_keys",
    "MapValues" -> "map_values",
    "GetMapValue" -> "map_get"
  )

  private val sets = named(
    "ArrayDistinct" -> "array_distinct",
    "ArrayUnion" -> "array_union",
    "ArrayIntersect" -> "array_intersect",
    "ArrayExcept" -> "array_except",
    "ArraysOverlap" -> "arrays_overlap",
    "MapFromArrays" -> "map_from_arrays"
  )

  private val arrays: Table = {
    case e: CreateArray if e.children.nonEmpty => call("array", e)
    case e: GetArrayItem if e.ordinal.dataType == IntegerType =>
      Call("item", e.children, ansi(e.failOnError))
    case e: GetArrayStructFields => transform(e.child)(GetStructField(_, e.ordinal))
    case ElementAt(map, key, _, _) if map.dataType.isInstanceOf[MapType] =>
      Call("map_get", Seq(map, key))
    case e @ ElementAt(_, _, None, fails) => Call("element_at", e.children, ansi(fails))
    // As `split_part` calls it: the parts are never null, so a null part is one that is missing.
    case ElementAt(parts: StringSplitSQL, index, Some(missing), false)
        if Seq(parts, index).forall(Logic.isRepeatable) =>
      val present = (parts.children :+ index).map(IsNotNull(_): Expression).reduce(And(_, _))
      Call("coalesce", Seq(ElementAt(parts, index, None, false), CaseWhen(Seq(present -> missing))))
    case Size(child, legacy) =>
      val size =
        Call("size", Seq(if (child.dataType.isInstanceOf[MapType]) MapKeys(child) else child))
      if (legacy) Call("coalesce", Seq(size.as(IntegerType), Literal(-1))) else size
    case e: Concat if e.children.nonEmpty => call("array_concat", e)
    case e: Reverse => call("array_reverse", e)
    // Spark's generated code gives null where only the replacement could be.
    case e: ArrayJoin if e.children.take(2).exists(_.nullable) || !e.nullable =>
      call("array_join", e)
    case e: ArrayRepeat => Call("array_repeat", e.children.reverse)
    case SortArray(array, ascending) if isSettled(array) =>
      Call("sort_array", Seq(array, ascending, ascending))
    case ArraySort(array, LambdaFunction(order, Seq(a, b), _), _)
        if isSettled(array) && order.semanticEquals(ArraySort.comparator(a, b)) =>
      Call("sort_array", Seq(array, Literal.TrueLiteral, Literal.FalseLiteral))
    case e: Sequence if isIntegral(e.start) => Call("sequence", e.children.map(cast(_, LongType)))
    case e: ArraysZip if e.children.nonEmpty =>
      zip(e.children)(parts => Call("struct", parts.init).as(element(e)))
    case e if sets.isDefinedAt(e) && isSettled(e.children.head) => sets(e)
  }

  private val maps: Table = {
    case e: CreateMap if e.children.nonEmpty =>
      as(MapFromArrays(CreateArray(e.keys), CreateArray(e.values)))
    case e @ MapEntries(map) if Logic.isRepeatable(map) =>
      zip(Seq(MapKeys(map), MapValues(map)))(parts => Call("struct", parts.init).as(element(e)))
    case e @ MapConcat(all) if all.nonEmpty && all.forall(Logic.isRepeatable) =>
      as(remade(e, Concat(all.map(MapKeys(_))), Concat(all.map(MapValues(_)))))
    case e @ MapFromEntries(entries) if Logic.isRepeatable(entries) =>
      def part(number: Int) = step(transform(entries)(GetStructField(_, number)))
      as(remade(e, part(0), part(1)))
  }

  private val lambdas: Table = {
    case ArrayTransform(array, function) => zip(Seq(array))(applied(function))
    case ZipWith(a, b, function) => zip(Seq(a, b))(applied(function))
    case ArrayFilter(array, function) if Logic.isRepeatable(array) =>
      Call("array_select", Seq(array, step(zip(Seq(array))(applied(function)))))
    case ArrayExists(array, function, true) =>
      Call("array_contains", Seq(step(zip(Seq(array))(applied(function))), Literal.TrueLiteral))
    case ArrayForAll(array, function) =>
      as(Not(ArrayContains(step(zip(Seq(array))(applied(function))), Literal.FalseLiteral)))
    case ArrayAggregate(array, zero, merge, finish) if finishes(finish, array) =>
      val parameters = Seq(zero.dataType, element(array)).map(parameter)
      val folded =
        Call("fold", Seq(Body(parameters, applied(merge)(parameters)), Literal(1), array, zero))
          .as(merge.dataType)
      val result = applied(finish)(Seq(folded))
      as(if (result eq folded) result else unlessNull(array, result))
    case e @ TransformKeys(map, function) if Logic.isRepeatable(map) =>
      as(remade(e, overEntries(map, function), MapValues(map)))
    case e @ TransformValues(map, function) if Logic.isRepeatable(map) =>
      as(remade(e, MapKeys(map), overEntries(map, function)))
    case e @ MapFilter(map, function) if Logic.isRepeatable(map) =>
      def kept(part: Expression) =
        Call("array_select", Seq(part, overEntries(map, function))).as(part.dataType)
      as(remade(e, kept(MapKeys(map)), kept(MapValues(map))))
    case e @ MapZipWith(a, b, function) if Seq(a, b).forall(Logic.isRepeatable) =>
      val keys = ArrayUnion(MapKeys(a), MapKeys(b))
      as(
        remade(
          e,
          keys,
          step(transform(keys)(key =>
            applied(function)(Seq(key, GetMapValue(a, key), GetMapValue(b, key)))))))
  }

  val table: Table = Seq(arrays, maps, lambdas, simple).reduce(_ orElse _)

  private def element(array: Expression) = array.dataType.asInstanceOf[ArrayType].elementType

  /** The engine declines an ambiguous float among the elements, but sees none that lies deeper. */
  private def isSettled(array: Expression) =
    Types.isComparable(element(array)) || !Types.hasFloats(array.dataType)

  private def remade(map: Expression, keys: Expression, values: Expression) =
    Call("map_from_arrays", Seq(keys, values)).as(map.dataType)

  private def parameter(dataType: DataType): Attribute = AttributeReference("parameter", dataType)()

  /** `body` gets an element of each array, and then their position. */
  private def zip(arrays: Seq[Expression])(body: Seq[Attribute] => Expression): Call = {
    val parameters = (arrays.map(element) :+ IntegerType).map(parameter)
    Call("transform", Body(parameters, body(parameters)) +: Literal(arrays.size) +: arrays)
  }

  def transform(array: Expression)(body: Expression => Expression): Call =
    zip(Seq(array))(parameters => body(parameters.head))

  private def step(transform: Call) = transform.as(ArrayType(transform.arguments.head.dataType))

  private def overEntries(map: Expression, function: Expression) = step(
    zip(Seq(MapKeys(map), MapValues(map)))(applied(function)))

  /** A lambda's body over these arguments. */
  private def applied(function: Expression)(arguments: Seq[Expression]): Expression = {
    val lambda = function.asInstanceOf[LambdaFunction]
    val values = lambda.arguments.map(_.exprId).zip(arguments).toMap
    lambda.function.transformUp { case variable: NamedLambdaVariable =>
      values.getOrElse(variable.exprId, variable)
    }
  }

  /** Whether the finish reads the fold's result only once. */
  private def finishes(finish: Expression, array: Expression) = finish.children.head match {
    case _: NamedLambdaVariable => true
    case body =>
      Logic.isRepeatable(array) && body.collect { case variable: NamedLambdaVariable =>
        variable
      }.size == 1
  }
}
