package dev.ferro

import dev.ferro.convert.ConvertToFerro
import dev.ferro.rewrite.{HashJoinStrategy, Rewrites}
import org.apache.spark.sql.SparkSessionExtensions
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.{ColumnarRule, SparkPlan}
import org.apache.spark.sql.ferro.FerroConf

/** Ferro's part in planning. The plugin adds it to `spark.sql.extensions`. */
class FerroExtensions extends (SparkSessionExtensions => Unit) {
  override def apply(extensions: SparkSessionExtensions): Unit = {
    FerroConf.register()
    Rewrites.Logical.foreach(rule => extensions.injectPreCBORule(_ => rule))
    extensions.injectPlannerStrategy(new HashJoinStrategy(_))
    extensions.injectColumnar { session =>
      new ColumnarRule {
        override def preColumnarTransitions: Rule[SparkPlan] = new ConvertToFerro(session)
      }
    }
  }
}
