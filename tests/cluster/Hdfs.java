import java.io.File;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/** Hadoop's mini-cluster, which listens on the loopback address. Prints its URI. */
public final class Hdfs {
  public static void main(String[] arguments) throws Exception {
    MiniDFSCluster cluster = new MiniDFSCluster.Builder(new Configuration(), new File(arguments[0])).build();
    System.out.println(cluster.getURI());
    System.in.read();
    Runtime.getRuntime().halt(0);
  }
}
