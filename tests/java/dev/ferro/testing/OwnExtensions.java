package dev.ferro.testing;

import org.apache.spark.sql.SparkSessionExtensions;
import scala.runtime.AbstractFunction1;
import scala.runtime.BoxedUnit;

/** A user's own entry in {@code spark.sql.extensions}. */
public final class OwnExtensions extends AbstractFunction1<SparkSessionExtensions, BoxedUnit> {
  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    System.setProperty("own.extensions", "applied");
    return BoxedUnit.UNIT;
  }
}
