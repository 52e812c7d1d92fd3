package dev.ferro.testing;

import dev.ferro.bridge.RowChunks;
import dev.ferro.translate.Relation;
import dev.ferro.translate.Stage;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.CatalystTypeConverters;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Ascending$;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NullsFirst$;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.internal.SQLConf;
import scala.Option;
import scala.collection.JavaConverters;

/** Evaluates an expression on Spark and in the engine, a row at a time and without a job. */
public final class Differ {
  private static final int CHECKED_FAILURES = 25;

  private final Dataset<Row> table;
  private final List<UnsafeRow> rows = new ArrayList<>();

  /** The table's first column ascends. */
  public Differ(Dataset<Row> source) {
    table = source.localCheckpoint();
    UnsafeProjection unsafe = UnsafeProjection.create(table.schema());
    for (InternalRow row : table.queryExecution().executedPlan().executeCollect()) {
      rows.add(unsafe.apply(row).copy());
    }
  }

  /** The share of the rows that the engine gave alone. Throws where the two differ. */
  public double check(String expression) {
    return check(expression, CHECKED_FAILURES);
  }

  /** Of the rows on which Spark raises, only so many are tried in the engine. */
  public double check(String expression, int checkedFailures) {
    LogicalPlan plan = table.selectExpr(expression).queryExecution().optimizedPlan();
    List<Project> steps = new ArrayList<>();
    for (LogicalPlan node = plan; node instanceof Project; node = ((Project) node).child()) {
      steps.add(0, (Project) node);
    }
    List<UnsafeProjection> spark = compile(steps);

    List<UnsafeRow> sound = new ArrayList<>();
    List<UnsafeRow> expected = new ArrayList<>();
    SQLMetric onJvm = new SQLMetric("sum", 0);
    int failures = 0;
    for (UnsafeRow row : rows) {
      try {
        UnsafeRow result = row;
        for (UnsafeProjection step : spark) {
          result = step.apply(result);
        }
        expected.add(result.copy());
        sound.add(row);
      } catch (Exception raised) {
        // A map's builder keeps the entries of a row that failed.
        spark = expression.contains("map") || expression.contains("_keys") ? compile(steps) : spark;
        if (failures++ < checkedFailures) {
          checkRaises(steps, row, raised);
        }
      }
    }
    for (boolean dictionary : List.of(false, true)) {
      onJvm.reset();
      List<UnsafeRow> actual = ferro(steps, sound, dictionary, onJvm);
      for (int number = 0; number < sound.size(); number++) {
        // Values must have the same bytes, to serve as keys. Only NaNs may differ in their bits.
        if (expected.get(number).equals(actual.get(number))) {
          continue;
        }
        String want = show(plan, expected.get(number));
        String got = show(plan, actual.get(number));
        if (!want.equals(got) || !want.contains("NaN")) {
          throw new AssertionError(inputs(steps, sound.get(number)) + " gives " + got + ", not " + want);
        }
      }
    }
    return 1 - (double) onJvm.value() / Math.max(1, sound.size());
  }

  private static List<UnsafeProjection> compile(List<Project> steps) {
    List<UnsafeProjection> compiled = new ArrayList<>();
    for (Project step : steps) {
      List<Expression> list = new ArrayList<>();
      JavaConverters.seqAsJavaList(step.projectList()).forEach(e -> list.add(((Expression) e).clone()));
      compiled.add(UnsafeProjection.create(seq(list), step.child().output()));
    }
    return compiled;
  }

  private void checkRaises(List<Project> steps, UnsafeRow row, Exception raised) {
    try {
      ferro(steps, List.of(row), false, new SQLMetric("sum", 0));
    } catch (Exception own) {
      if (own.getClass() == raised.getClass()) {
        return;
      }
    }
    throw new AssertionError(inputs(steps, row) + " does not raise " + raised);
  }

  private List<UnsafeRow> ferro(List<Project> steps, List<UnsafeRow> input, boolean dictionary, SQLMetric onJvm) {
    Stage stage = new Stage(SQLConf.get());
    var metrics = new scala.collection.immutable.Map.Map1<>("jvmRows", onJvm);
    var columns = steps.get(0).child().output();
    byte[] chunk = RowChunks.of(seq(input).iterator());
    var results = Relation.locally(stage, seq(List.<byte[]>of(chunk)), false, columns, source -> stage.within(Option.empty(), metrics, () -> {
      // A sort hands its rows on as a selection.
      SortOrder first = new SortOrder(columns.head(), Ascending$.MODULE$, NullsFirst$.MODULE$, seq(List.<Expression>of()));
      Relation relation = dictionary ? source.sort(seq(List.of(first)), Option.empty(), 0) : source;
      for (Project step : steps) {
        relation = relation.project(step.projectList());
      }
      return relation;
    }));
    List<UnsafeRow> output = new ArrayList<>();
    results.foreach(row -> output.add(row.copy()));
    return output;
  }

  private static <T> scala.collection.immutable.List<T> seq(List<T> items) {
    return JavaConverters.asScalaBuffer(items).toList();
  }

  private static String show(LogicalPlan plan, UnsafeRow row) {
    return Probe.render(CatalystTypeConverters.createToScalaConverter(plan.schema()).apply(row));
  }

  private String inputs(List<Project> steps, UnsafeRow row) {
    Row values = (Row) CatalystTypeConverters.createToScalaConverter(table.schema()).apply(row);
    StringBuilder text = new StringBuilder();
    steps.get(0).references().foreach(column -> {
      Object value = values.getAs(column.name());
      return text.append(column.name() + "=" + Probe.render(value) + " ");
    });
    return text.toString();
  }
}
