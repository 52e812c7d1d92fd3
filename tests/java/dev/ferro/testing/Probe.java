package dev.ferro.testing;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.module.scala.DefaultScalaModule;
import dev.ferro.report.PlanNode;
import dev.ferro.translate.Relation;
import dev.ferro.translate.Stage;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.SparkEnv;
import org.apache.spark.SparkThrowable;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.SparkPlan;

/** What the tests need on the JVM's side. */
public final class Probe {
  private static final ObjectMapper JSON = new ObjectMapper().registerModule(new DefaultScalaModule());

  private Probe() {}

  public static String nodes(SparkPlan plan) throws Exception {
    return JSON.writeValueAsString(PlanNode.of(plan));
  }

  public static long executionMemory() {
    return SparkEnv.get().memoryManager().executionMemoryUsed();
  }

  public static String[] localDirectories() {
    return SparkEnv.get().blockManager().diskBlockManager().localDirsString();
  }

  /** A line for each row, or "!" with the error's class and, on a new line, its text. */
  public static String outcome(Dataset<Row> query) {
    try {
      return query.collectAsList().stream().map(Probe::render).collect(Collectors.joining("\n"));
    } catch (Exception thrown) {
      String kind = null;
      StringBuilder text = new StringBuilder();
      for (Throwable cause = thrown; cause != null; cause = cause.getCause()) {
        text.append("\n").append(cause);
        if (cause instanceof SparkThrowable && ((SparkThrowable) cause).getErrorClass() != null) {
          kind = ((SparkThrowable) cause).getErrorClass();
        } else if (cause.getCause() == null && kind == null) {
          kind = cause.getClass().getName();
        }
      }
      return "!" + kind + text;
    }
  }

  static String render(Object value) {
    if (value instanceof Row) {
      Row row = (Row) value;
      return IntStream.range(0, row.size())
          .mapToObj(field -> render(row.get(field)))
          .collect(Collectors.joining(", ", "(", ")"));
    } else if (value instanceof scala.collection.Iterable) {
      return render(((scala.collection.Iterable<?>) value).iterator());
    } else if (value instanceof scala.Product) {
      return render(((scala.Product) value).productIterator());
    } else if (value instanceof scala.collection.Iterator) {
      StringBuilder items = new StringBuilder("[");
      for (scala.collection.Iterator<?> rest = (scala.collection.Iterator<?>) value; rest.hasNext(); ) {
        items.append(render(rest.next())).append(rest.hasNext() ? ", " : "");
      }
      return items + "]";
    } else if (value instanceof String) {
      return "'" + ((String) value).replace("\n", "\\n") + "'";
    }
    return value instanceof byte[] ? Arrays.toString((byte[]) value) : String.valueOf(value);
  }

  /** Gives the engine a row with a string that lies outside it. Returns the job's error. */
  public static String feedDamagedRow(JavaSparkContext context, SparkPlan oneString) {
    UnsafeRow row = UnsafeRow.createFromByteArray(16, 1);
    row.setLong(0, 1000L << 32 | 1000);
    RDD<InternalRow> rows = context.parallelize(List.<InternalRow>of(row), 1).rdd();
    try {
      return "" + Relation.ofRows(new Stage(oneString.conf()), rows, oneString.output()).rows().count();
    } catch (Exception thrown) {
      return thrown.toString();
    }
  }

  /** Doubles a number, and refuses thirteen. Spark runs it as it runs a Scala UDF. */
  public static final class Twice implements UDF1<Integer, Integer> {
    @Override
    public Integer call(Integer value) {
      if (value != null && value == 13) {
        throw new IllegalArgumentException("thirteen");
      }
      return value == null ? null : 2 * value;
    }
  }
}
