package dev.ferro.testing;

import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.TaskMemoryManager;
import org.apache.spark.sql.api.java.UDF1;

/** Returns its value. Now and then it asks Spark for all of its task's memory, for a moment. */
public final class Greedy implements UDF1<String, String> {
  @Override
  public String call(String value) {
    if (value.hashCode() % 1000 == 0) {
      TaskMemoryManager manager = TaskContext.get().taskMemoryManager();
      MemoryConsumer consumer =
          new MemoryConsumer(manager, manager.getTungstenMemoryMode()) {
            @Override
            public long spill(long size, MemoryConsumer trigger) {
              return 0;
            }
          };
      consumer.freeMemory(consumer.acquireMemory(1L << 40));
    }
    return value;
  }
}
