package dev.ferro;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.slf4j.LoggerFactory;

/** Loads the native library, and knows why not where that cannot be done. */
public final class Availability {
  /** What x86-64-v3 adds, by the names that Linux gives it. */
  private static final List<String> CPU_FEATURES =
      List.of("abm", "avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "movbe");

  private static final AtomicBoolean AVAILABLE = new AtomicBoolean(true);
  private static Optional<String> obstacle;

  private Availability() {}

  /** False once the driver or any executor has found that it cannot run the engine. */
  public static boolean isAvailable() {
    return AVAILABLE.get();
  }

  /** For `ferro doctor`. */
  public static void main(String[] arguments) {
    check().ifPresent(System.out::println);
    System.exit(check().isPresent() ? 1 : 0);
  }

  static void disable(String cause) {
    if (AVAILABLE.getAndSet(false)) {
      LoggerFactory.getLogger(FerroPlugin.class)
          .warn("Ferro is off, and queries run on plain Spark: {}.", cause);
    }
  }

  /** Loads the library on the first call. Returns what keeps this JVM from running the engine. */
  public static synchronized Optional<String> check() {
    if (obstacle == null) {
      try {
        checkSpark();
        load();
        obstacle = Optional.empty();
      } catch (UnsupportedOperationException unsupported) {
        obstacle = Optional.of(unsupported.getMessage());
      } catch (IOException | LinkageError | SecurityException failure) {
        obstacle =
            Optional.of(
                "its native library cannot be loaded ("
                    + failure
                    + "). It needs glibc 2.28, and a java.io.tmpdir that is writable and not"
                    + " mounted noexec");
      }
    }
    return obstacle;
  }

  private static void checkSpark() throws IOException {
    Properties build = new Properties();
    try (InputStream in = Availability.class.getResourceAsStream("build.properties")) {
      build.load(in);
    }
    String line = build.getProperty("spark.line");
    String oldestPatch = build.getProperty("spark.oldest.patch");
    String binary = build.getProperty("scala.binary");
    String spark = org.apache.spark.package$.MODULE$.SPARK_VERSION_SHORT();
    String running = scala.util.Properties.versionNumberString();
    if (!spark.startsWith(line + ".")
        || Integer.parseInt(spark.split("\\.")[2]) < Integer.parseInt(oldestPatch)
        || !running.startsWith(binary + ".")) {
      throw new UnsupportedOperationException(
          String.format(
              "this jar is for Spark %s (from %s.%s on) with Scala %s, but this is Spark %s with"
                  + " Scala %s. Use the jar whose name has that Spark and Scala",
              line, line, oldestPatch, binary, spark, running));
    }
  }

  private static void load() throws IOException {
    String platform = System.getProperty("os.name") + "-" + System.getProperty("os.arch");
    try (InputStream library = Availability.class.getResourceAsStream(platform + "/libferro.so")) {
      if (library == null) {
        throw new UnsupportedOperationException(
            "this jar has no native library for " + platform + ". Run `make dist` on such a Linux machine");
      }
      if (platform.endsWith("amd64")) {
        checkCpu();
      }
      // Only its owner can enter the directory, so no other user can swap the file.
      Path directory = Files.createTempDirectory("ferro");
      Path file = directory.resolve("libferro.so");
      try {
        Files.copy(library, file);
        System.load(file.toString());
      } finally {
        Files.deleteIfExists(file);
        Files.delete(directory);
      }
    }
  }

  private static void checkCpu() throws IOException {
    List<String> missing = new ArrayList<>(CPU_FEATURES);
    try (Stream<String> lines = Files.lines(Path.of("/proc/cpuinfo"))) {
      lines
          .filter(line -> line.startsWith("flags"))
          .findFirst()
          .ifPresent(flags -> missing.removeAll(List.of(flags.split(" "))));
    }
    if (!missing.isEmpty()) {
      throw new UnsupportedOperationException(
          "this CPU lacks " + String.join(", ", missing) + ". Use a machine with AVX2");
    }
  }
}
