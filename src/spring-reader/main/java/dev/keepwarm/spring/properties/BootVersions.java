package dev.keepwarm.spring.properties;

import static java.util.Objects.requireNonNullElse;

import java.util.Arrays;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.SpringBootVersion;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/** Refuses a version of Spring Boot that is too old, before anything can fail obscurely. */
public final class BootVersions
    implements ApplicationContextInitializer<ConfigurableApplicationContext> {
  private static final Logger log = LoggerFactory.getLogger(BootVersions.class);
  private static final String VERSION = requireNonNullElse(SpringBootVersion.getVersion(), "4.2");

  public static boolean isAtLeast(int major, int minor) {
    return isAtLeast(VERSION, major, minor);
  }

  private static boolean isAtLeast(String version, int major, int minor) {
    return Arrays.compare(
            Stream.of(version.split("\\D", -1)).limit(2).mapToInt(Integer::parseInt).toArray(),
            new int[] {major, minor})
        >= 0;
  }

  @Override
  public void initialize(ConfigurableApplicationContext context) {
    Environment environment = context.getEnvironment();
    if (environment.getProperty("keepwarm.enabled", Boolean.class, true)) {
      check(
          VERSION,
          environment.getProperty("keepwarm.worker.enabled", Boolean.class, false),
          ClassUtils.isPresent(
              "dev.keepwarm.spring.worker.EmbeddedWorker", context.getClassLoader()));
    }
  }

  static void check(String version, boolean wantsWorker, boolean hasWorker) {
    if (!isAtLeast(version, 3, wantsWorker ? 5 : 3)) {
      throw new IllegalStateException(
          "Keepwarm's readers need Spring Boot 3.3 to 4.2, and its worker 3.5 to 4.2, but this is "
              + version);
    }
    if (wantsWorker && !hasWorker) {
      throw new IllegalStateException(
          "keepwarm.worker.enabled needs keepwarm-spring-boot-starter; keepwarm-spring-boot-reader has no worker");
    }
    if (isAtLeast(version, 4, 3)) {
      log.warn("Keepwarm supports Spring Boot 3.3 to 4.2, and has not been run on {}", version);
    }
  }
}
