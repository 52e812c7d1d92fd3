package dev.ferro.translate

import dev.ferro.bridge.Input
import dev.ferro.bridge.Input.Bindings
import dev.ferro.convert.LocalTable
import dev.ferro.exec.{FerroOperator, NativeSource}
import dev.ferro.proto
import io.substrait.proto.{ExpandRel, Rel, SetRel}
import org.apache.spark.rdd.{RDD, UnionRDD}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.physical.UnknownPartitioning
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.joins.BaseJoinExec
import org.apache.spark.sql.execution.window.{WindowExec, WindowGroupLimitExec}
import org.apache.spark.sql.ferro.{Shims, Tasks}
import org.apache.spark.sql.types.DoubleType

/** Translates each of Spark's operators that has a native form. */
object Operators {

  /** The result may leave out the columns that are not `needed`. */
  def apply(node: FerroOperator, stage: Stage, needed: Option[AttributeSet]): Relation = {
    def whole(child: SparkPlan) = NativeSource(child, stage)
    def pruned(child: SparkPlan, uses: Seq[Expression]) =
      NativeSource(child, stage, Some(AttributeSet(uses)))
    node.spark match {
      case scan: FileSourceScanExec if TextScans.reads(scan) =>
        TextScans(scan, node.metrics, stage, needed)
      case scan @ Scans() => Scans(scan, node.metrics, stage, None, needed)
      case FilterExec(condition, child @ FerroOperator(scan @ Scans(), _))
          if condition.deterministic && !TextScans.reads(scan) =>
        child.awaitSubqueries()
        Scans(scan, child.metrics, stage, Some(condition), needed)
      case FilterExec(written, child) =>
        val condition = FileColumns.substitute(written)
        val source = NativeSource(
          child,
          stage,
          Some(needed.getOrElse(child.outputSet) ++ condition.references))
        val (input, conditions) = Draws(source, Seq(condition))
        input.filter(conditions.head).leading(if (needed.isEmpty) node.output else source.output)
      case ProjectExec(written, child) =>
        val list = written.map(FileColumns.substitute) ++ FileColumns.among(needed)
        val (input, values) = Draws(pruned(child, list), list)
        input.project(values.map(_.asInstanceOf[NamedExpression]))
      case PythonUdfs() => PythonUdfs(node, stage, needed)
      case sample: SampleExec =>
        val draw = AttributeReference("draw", DoubleType, nullable = false)()
        val within = And(
          GreaterThanOrEqual(draw, Literal(sample.lowerBound)),
          LessThan(draw, Literal(sample.upperBound)))
        Draws
          .uniform(whole(sample.child), draw, Shims.seed(sample))
          .filter(within)
          .leading(sample.output)
      case generate: GenerateExec =>
        Generators(
          generate,
          pruned(generate.child, generate.requiredChildOutput :+ generate.generator))
      case aggregate: BaseAggregateExec => Aggregates(aggregate, whole(aggregate.child))
      case join: BaseJoinExec => Joins(join, stage, needed)
      case window: WindowExec =>
        Windows(window, whole(window.child))
      case limit: WindowGroupLimitExec => Windows.groupLimit(limit, whole(limit.child))
      case sort: SortExec => whole(sort.child).sort(sort.sortOrder)
      case expand: ExpandExec =>
        this.expand(expand, pruned(expand.child, expand.projections.flatten))
      case LocalLimitExec(limit, child) => whole(child).limit(limit)
      case GlobalLimitExec(limit, child, offset) => whole(child).limit(limit, offset)
      case CollectLimitExec(limit, child, offset) =>
        Exchanges.gather(node, stage)(NativeSource(child, _)).limit(limit, offset)
      case TakeOrderedAndProjectExec(limit, order, list, child, offset) =>
        val candidates =
          Exchanges.gather(node, stage, _.sort(order, Some(limit)))(NativeSource(child, _))
        candidates.sort(order, Some(limit), offset).project(list)
      case union: UnionExec =>
        val zipped = !union.outputPartitioning.isInstanceOf[UnknownPartitioning]
        this.union(union.children.map(whole), union.output, zipped)
      case CoalesceExec(partitions, child) =>
        val frames = Exchanges.frames(NativeSource(child, new Stage(node.conf)))
        val merged =
          if (partitions == 1 && frames.getNumPartitions == 0)
            frames.context.parallelize(Seq.empty[Array[Byte]], 1)
          else frames.coalesce(partitions)
        Relation.ofChunks(stage, merged, frames = true, child.output)
      case range: RangeExec => this.range(range, stage)
      case local @ LocalTable() => Relation.ofRows(stage, local.execute(), local.output)
      case other => throw new IllegalStateException(s"${other.nodeName} has no native form")
    }
  }

  private def expand(expand: ExpandExec, input: Relation): Relation = {
    val fields = expand.projections.transpose.map { values =>
      val field = ExpandRel.SwitchingField.newBuilder
      values.foreach(value => field.addDuplicates(input.expressions(value)))
      ExpandRel.ExpandField.newBuilder.setSwitchingField(field).build
    }
    input.next(expand.output) { (rel, common) =>
      val result = ExpandRel.newBuilder.setCommon(common).setInput(rel)
      fields.foreach(result.addFields)
      Rel.newBuilder.setExpand(result)
    }
  }

  /** A task runs one branch; or if the union keeps its inputs' partitioning, each of them. */
  def union(branches: Seq[Relation], output: Seq[Attribute], zipped: Boolean): Relation = {
    val stage = branches.head.stage
    val id = stage.newInput()
    val present = branches.zipWithIndex.filter(_._1.inputs.get.getNumPartitions > 0)
    val groups = if (zipped) Seq(present) else present.map(Seq(_))
    val partitions: Seq[RDD[Bindings]] = groups.filter(_.nonEmpty).map { group =>
      val numbers = group.map(_._2.toLong).toVector
      val all = group.map(_._1.inputs.get).reduce(Tasks.zip[Int, Input])
      group.head._1.copy(inputs = Some(all)).bind(id)(_ => Input.longs(numbers: _*)).inputs.get
    }
    val set = SetRel.newBuilder
      .setOp(SetRel.SetOp.SET_OP_UNION_ALL)
      .setAdvancedExtension(Stage.enhancement(_.setUnion(proto.Union.newBuilder.setBranches(id))))
    branches.foreach(branch => set.addInputs(branch.rel))
    val inputs = new UnionRDD(branches.head.inputs.get.context, partitions)
    Relation(stage, common => Rel.newBuilder.setSet(set.setCommon(common)), output, Some(inputs))
  }

  private def range(range: RangeExec, stage: Stage): Relation = {
    val id = stage.newInput()
    val (start, step, count, slices) = (range.start, range.step, range.numElements, range.numSlices)
    val context = range.session.sparkContext
    val partitions =
      if (range.isEmptyRange) context.emptyRDD[Bindings]
      else context.parallelize(Seq.fill[Bindings](slices)(Map.empty), slices)
    val read = Relation.read(range.output)(_.setRange(proto.Range.newBuilder.setParameters(id)))
    Relation.leaf(stage, read, range.output, Some(partitions)).bind(id) { slice =>
      val (first, end) = (count * slice / slices, count * (slice + 1) / slices)
      Input.longs((first * step + start).toLong, step, (end - first).toLong)
    }
  }
}
