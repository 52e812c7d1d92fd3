package dev.ferro.testing;

import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Writes the rows and the plan of a query to a file. It knows nothing of Ferro. */
public final class Job {
  private Job() {}

  public static void main(String[] arguments) throws Exception {
    SparkSession spark = SparkSession.builder().getOrCreate();
    Dataset<Row> query = spark.sql(Files.readString(Path.of(arguments[0])));
    String outcome = query.collectAsList() + "\n" + query.queryExecution().executedPlan();
    spark.stop();
    Files.writeString(Path.of(arguments[1]), outcome);
  }
}
