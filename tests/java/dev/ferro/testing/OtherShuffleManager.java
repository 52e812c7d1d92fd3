package dev.ferro.testing;

import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.sort.SortShuffleManager;

/** Not Spark's own class, so Ferro must go through its writer and reader. */
public final class OtherShuffleManager extends SortShuffleManager {
  public OtherShuffleManager(SparkConf conf) {
    super(conf);
  }
}
