package dev.ferro.translate

import dev.ferro.bridge.Input
import dev.ferro.bridge.Input.Bindings
import dev.ferro.proto
import dev.ferro.translate.functions.{Extractions, Logic}
import io.substrait.proto.{Expression => Rex, _}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.ferro.Tasks

/**
 * Part of a stage's plan.
 *
 * @param make
 *   builds the relation, given its metrics slot and such in `RelCommon`
 * @param inputs
 *   what each partition reads; `None` for a broadcast, which is the same for all
 */
final case class Relation(
    stage: Stage,
    make: RelCommon.Builder => Rel.Builder,
    output: Seq[Attribute],
    inputs: Option[RDD[Bindings]],
    slot: Option[Int] = None) {

  def rel: Rel = {
    val common = RelCommon.newBuilder
    slot.foreach(number => common.setHint(RelCommon.Hint.newBuilder.setAlias(number.toString)))
    make(common).build
  }

  lazy val expressions: Expressions = new Expressions(stage, output)

  /** A relation on top of this one. */
  def next(columns: Seq[Attribute] = output)(
      build: (Rel, RelCommon.Builder) => Rel.Builder): Relation = {
    val input = rel
    Relation(stage, build(input, _), columns, inputs)
  }

  /** Counted in a slot. If it already is in another, that one stays too. */
  def countedIn(number: Int): Relation =
    (if (slot.isEmpty) this else projectValues(output.indices.map(Expressions.column), output))
      .copy(slot = Some(number))

  /** The same columns by other names. */
  def named(columns: Seq[Attribute]): Relation = copy(output = columns)

  /** Gives each partition one more input. */
  def bind(id: Int)(input: Int => Input): Relation =
    copy(inputs =
      inputs.map(Tasks.map(_)((index, bindings) => bindings.map(_ + (id -> input(index))))))

  def projectValues(values: Seq[Rex], columns: Seq[Attribute]): Relation = next(columns) {
    (input, common) =>
      val project = ProjectRel.newBuilder.setInput(input)
      values.foreach(project.addExpressions)
      Rel.newBuilder.setProject(
        project.setCommon(Relation.emit(common, values.indices.map(_ + output.size))))
  }

  def project(list: Seq[NamedExpression]): Relation =
    if (list == output) this
    else {
      val (input, rewritten) = sharing(list)
      input.projectValues(rewritten.map(input.expressions(_)), list.map(_.toAttribute))
    }

  def filter(condition: Expression): Relation = {
    val conjuncts = expressions.conjuncts(condition)
    next()((input, common) =>
      Rel.newBuilder.setFilter(
        FilterRel.newBuilder.setCommon(common).setInput(input).setCondition(conjuncts)))
  }

  /** Computes once what several of the expressions always compute, as Spark does. */
  def sharing(written: Seq[Expression]): (Relation, Seq[Expression]) = {
    val list = if (stage.keptOnJvm.isEmpty) Extractions.share(written) else written
    val equivalents = new EquivalentExpressions
    list.foreach(equivalents.addExprTree(_))
    val common = equivalents.getCommonSubexpressions.filter(e =>
      e.references.nonEmpty && e.references.subsetOf(AttributeSet(output)) && Types.isCarried(
        e.dataType))
    if (common.isEmpty) (this, list)
    else {
      val aliases = common.map(Alias(_, "shared")())
      val input =
        projectValues((output ++ aliases).map(expressions(_)), output ++ aliases.map(_.toAttribute))
      val shared = aliases.map(alias => alias.child.canonicalized -> alias.toAttribute).toMap
      (
        input,
        list.map(_.transformDown {
          case e if e.children.nonEmpty => shared.getOrElse(e.canonicalized, e)
        }))
    }
  }

  /** Adds a column for each key that is not one yet. Returns the keys' positions too. */
  def withKeys(keys: Seq[Expression]): (Relation, Seq[Int]) = {
    val named = keys.map {
      case attribute: Attribute => attribute
      case key => Alias(key, "key")()
    }
    val extended = project(output ++ named.filter(_.isInstanceOf[Alias]))
    (extended, named.map(key => extended.expressions.ordinal(key.toAttribute)))
  }

  /** As `withKeys`, for keys that are compared: a nested one is given as bytes that order alike. */
  def withOrderedKeys(keys: Seq[Expression]): (Relation, Seq[Int]) = {
    val (keyed, ordinals) = withKeys(keys)
    keyed.withKeys(ordinals.map(ordinal => Logic.ordered(keyed.output(ordinal))))
  }

  /** Keeps as many of the first columns as are named here. */
  def leading(columns: Seq[Attribute]): Relation =
    if (columns.size == output.size) named(columns)
    else projectValues(columns.indices.map(Expressions.column), columns)

  def sort(order: Seq[SortOrder], limit: Option[Int] = None, offset: Int = 0): Relation = {
    val (keyed, keys) = withOrderedKeys(order.map(_.child))
    val sorted = keyed.next() { (input, common) =>
      val sort = SortRel.newBuilder.setCommon(common).setInput(input)
      order.zip(keys).foreach { case (key, ordinal) =>
        sort.addSorts(Expressions.sortField(key, ordinal))
      }
      Rel.newBuilder.setSort(sort)
    }
    limit.fold(sorted)(sorted.limit(_, offset)).leading(output)
  }

  /** The rows from `offset` up to `end`, or if that is negative, all of the rest. */
  def limit(end: Int, offset: Int = 0): Relation = next() { (input, common) =>
    val fetch = FetchRel.newBuilder
      .setCommon(common)
      .setInput(input)
      .setOffsetExpr(Types.literal(Literal(offset)))
    if (end >= 0) fetch.setCountExpr(Types.literal(Literal((end - offset).max(0))))
    Rel.newBuilder.setFetch(fetch)
  }

  def extend(columns: Seq[Attribute])(
      fill: proto.Extension.Builder => proto.Extension.Builder): Relation =
    next(columns) { (input, common) =>
      Rel.newBuilder.setExtensionSingle(
        ExtensionSingleRel.newBuilder
          .setCommon(common)
          .setInput(input)
          .setDetail(Stage.extension(fill)))
    }

  /** Ends the stage in rows. */
  def rows: RDD[InternalRow] = {
    val (plan, fields) = (stage.plan(rel), output.size)
    Tasks.map(inputs.get)((_, bindings) => plan.rows(bindings.next(), fields))
  }
}

object Relation {
  def emit(common: RelCommon.Builder, columns: Seq[Int]): RelCommon.Builder = {
    val emit = RelCommon.Emit.newBuilder
    columns.foreach(emit.addOutputMapping)
    common.setEmit(emit)
  }

  def read(columns: Seq[Attribute])(
      table: proto.Extension.Builder => proto.Extension.Builder): ReadRel.Builder = {
    val (schema, struct) = (NamedStruct.newBuilder, Type.Struct.newBuilder)
    columns.foreach { column =>
      (column.name +: Types.names(column.dataType)).foreach(schema.addNames)
      struct.addTypes(Types(column.dataType))
    }
    ReadRel.newBuilder
      .setBaseSchema(schema.setStruct(struct))
      .setExtensionTable(ReadRel.ExtensionTable.newBuilder.setDetail(Stage.extension(table)))
  }

  def leaf(
      stage: Stage,
      read: ReadRel.Builder,
      columns: Seq[Attribute],
      inputs: Option[RDD[Bindings]]): Relation =
    Relation(stage, common => Rel.newBuilder.setRead(read.setCommon(common)), columns, inputs)

  /** Reads an input that has not been bound. */
  def input(stage: Stage, id: Int, frames: Boolean, columns: Seq[Attribute]): Relation =
    leaf(
      stage,
      read(columns)(_.setInput(proto.Input.newBuilder.setId(id).setFrames(frames))),
      columns,
      None)

  def ofChunks(
      stage: Stage,
      chunks: RDD[Array[Byte]],
      frames: Boolean,
      columns: Seq[Attribute]): Relation = {
    val id = stage.newInput()
    val bindings =
      Tasks.map(chunks)((_, items) => Iterator[Bindings](Map(id -> Input.Chunks(items))))
    input(stage, id, frames, columns).copy(inputs = Some(bindings))
  }

  def ofRows(stage: Stage, rows: RDD[InternalRow], columns: Seq[Attribute]): Relation = {
    val (types, batchSize) = (columns.map(_.dataType).toVector, stage.batchSize)
    val chunks = Tasks.map(rows)((_, items) => Input.rows(items, types, batchSize).chunks)
    stage.runsBesideSpark()
    ofChunks(stage, chunks, frames = false, columns)
  }

  /** Runs a plan over some chunks on the driver. */
  def locally(stage: Stage, chunks: Seq[Array[Byte]], frames: Boolean, columns: Seq[Attribute])(
      plan: Relation => Relation): Iterator[UnsafeRow] = {
    val id = stage.newInput()
    val result = plan(input(stage, id, frames, columns))
    stage.plan(result.rel).rows(Map(id -> Input.Chunks(chunks.iterator)), result.output.size)
  }
}
