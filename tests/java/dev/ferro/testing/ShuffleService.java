package dev.ferro.testing;

import java.util.List;
import org.apache.spark.network.TransportContext;
import org.apache.spark.network.shuffle.ExternalBlockHandler;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;

/** Spark's external shuffle service, on the loopback address alone. Prints its port. */
public final class ShuffleService {
  private ShuffleService() {}

  public static void main(String[] arguments) throws Exception {
    TransportConf conf = new TransportConf("shuffle", MapConfigProvider.EMPTY);
    TransportContext context = new TransportContext(conf, new ExternalBlockHandler(conf, null));
    System.out.println("port " + context.createServer("127.0.0.1", 0, List.of()).getPort());
    System.in.read();
    System.exit(0);
  }
}
