package dev.ferro.testing;

import java.util.Arrays;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.SparkThrowable;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;

/** What the tests need on the JVM's side. */
public final class Probe {
  private Probe() {}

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

  private static String render(Object value) {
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
