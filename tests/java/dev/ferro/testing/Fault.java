package dev.ferro.testing;

import java.io.File;
import java.io.IOException;
import org.apache.spark.sql.api.java.UDF2;

/** Returns its value. The first caller to create the given file suffers what its name says. */
public final class Fault implements UDF2<Long, String, Long> {
  @Override
  public Long call(Long value, String path) throws IOException, InterruptedException {
    if (path != null && new File(path).createNewFile()) {
      if (path.endsWith("halt")) {
        Runtime.getRuntime().halt(1);
      } else if (path.endsWith("stall")) {
        Thread.sleep(600_000);
      } else if (path.endsWith("error")) {
        throw new AssertionError("an error in a callback");
      }
      throw new IOException("an exception in a callback");
    }
    return value;
  }
}
