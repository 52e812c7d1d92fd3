package dev.ferro;

import java.util.Collections;
import java.util.Map;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.api.plugin.SparkPlugin;
import org.apache.spark.sql.ferro.ui.QueryRecorder;

/**
 * The class that {@code spark.plugins} names. It is Java, so that it can still say what is wrong
 * under a Spark or Scala that the rest of the jar was not built for.
 */
public final class FerroPlugin implements SparkPlugin {
  private static final String EXTENSIONS = "spark.sql.extensions";
  private static final String COST_EVALUATOR = "spark.sql.adaptive.customCostEvaluatorClass";
  private static final String CACHE_SERIALIZER = "spark.sql.cache.serializer";
  private static final String FERRO_EXTENSIONS = "dev.ferro.FerroExtensions";

  @Override
  public DriverPlugin driverPlugin() {
    return new DriverPlugin() {
      private SparkContext context;

      @Override
      public Map<String, String> init(SparkContext context, PluginContext plugin) {
        this.context = context;
        Availability.check().ifPresent(Availability::disable);
        SparkConf conf = context.conf();
        String others = conf.get(EXTENSIONS, "");
        if (Availability.isAvailable() && !others.contains(FERRO_EXTENSIONS)) {
          conf.set(EXTENSIONS, others.isBlank() ? FERRO_EXTENSIONS : others + "," + FERRO_EXTENSIONS);
          conf.setIfMissing(COST_EVALUATOR, "dev.ferro.rewrite.PendingJoinCosts");
          conf.setIfMissing(CACHE_SERIALIZER, "org.apache.spark.sql.ferro.FrameCache");
        }
        return Collections.emptyMap();
      }

      /** The first call at which the UI and the event log exist. */
      @Override
      public void registerMetrics(String application, PluginContext plugin) {
        if (Availability.isAvailable()) {
          QueryRecorder.install(context);
        }
      }

      @Override
      public Object receive(Object obstacle) {
        Availability.disable(obstacle.toString());
        return "disabled";
      }
    };
  }

  @Override
  public ExecutorPlugin executorPlugin() {
    return new ExecutorPlugin() {
      @Override
      public void init(PluginContext plugin, Map<String, String> extra) {
        String obstacle = Availability.check().orElse(null);
        if (obstacle != null && Availability.isAvailable()) {
          try {
            plugin.ask("on executor " + plugin.executorID() + ", " + obstacle);
          } catch (Exception unreachable) {
            Availability.disable(obstacle);
          }
        }
      }
    };
  }
}
