package dev.keepwarm.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Compiles and runs each Java example of the README and the manual, which is what a release must
 * keep working.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(60)
class DocsExamplesIT {
  private static final Pattern BLOCK = Pattern.compile("(?s)```java\n(.*?)```");
  private static final Pattern CACHE = Pattern.compile("WarmCache<\\w+> (\\w+) =");

  private final LocalRedis redis = new LocalRedis(Local.freePort());

  @AfterAll
  void stopRedis() {
    redis.close();
  }

  List<Named<String>> examples() throws IOException {
    List<Named<String>> all = new ArrayList<>();
    try (Stream<Path> pages = Files.list(Local.home().resolve("docs"))) {
      for (Path page :
          Stream.concat(
                  Stream.of(Local.home().resolve("README.md")),
                  pages.filter(file -> file.toString().endsWith(".md")))
              .toList()) {
        BLOCK
            .matcher(Files.readString(page))
            .results()
            .forEach(
                block ->
                    all.add(
                        Named.of(
                            page.getFileName()
                                + ": "
                                + block.group(1).lines().findFirst().orElseThrow(),
                            block.group(1))));
      }
    }
    return all;
  }

  /** An example is some members, some calls on a cache's builder, or else statements. */
  private static String program(String example) throws IOException {
    String statements =
        example.startsWith("@")
            ? ""
            : example.startsWith(".")
                ? "WarmCache<Product> products = keepwarm.cache(\"product\", Codec.json(Product.class)).ttl(Duration.ofMinutes(1)).loader(database::findProduct)\n"
                    + example
                    + ".build();"
                : example;
    Matcher cache = CACHE.matcher(statements);
    String end =
        cache.find()
            ? "try (Keepwarm used = keepwarm) { return " + cache.group(1) + ".get(\"42\"); }"
            : "return this;";
    return new String(
            DocsExamplesIT.class.getResourceAsStream("/Example.template").readAllBytes(), UTF_8)
        .replace("/*MEMBERS*/", example.startsWith("@") ? example : "")
        .replace("/*STATEMENTS*/", statements + end);
  }

  @ParameterizedTest
  @MethodSource("examples")
  void itCompilesAndRuns(String example, @TempDir Path folder) throws Exception {
    String kafka = Local.HOST + ":" + Local.freePort();
    Path config =
        Files.writeString(
            folder.resolve("keepwarm.yaml"),
            "{kafka: {bootstrapServers: '%s'}, redis: {url: '%s'}, admin: {port: 0}, origins: {code: {java: {}}}, caches: {profile: {origin: code, ttl: 1m}}}"
                .formatted(kafka, redis.url()));
    // This runs on Java 17, and a worker would wait for ever.
    Path source =
        Files.writeString(
            folder.resolve("Example.java"),
            program(example)
                .replace("redis://localhost:6379", redis.url())
                .replace("localhost:9092", kafka)
                .replace("localhost:5432", Local.HOST + ":" + Local.freePort())
                .replace("keepwarm.yaml", config.toString())
                .replace("newVirtualThreadPerTaskExecutor", "newCachedThreadPool")
                .replace("worker.awaitTermination()", "worker.close(); worker.awaitTermination()"));
    ByteArrayOutputStream errors = new ByteArrayOutputStream();
    assertThat(
            ToolProvider.getSystemJavaCompiler()
                .run(
                    null,
                    errors,
                    errors,
                    "-proc:none",
                    "-cp",
                    System.getProperty("java.class.path"),
                    source.toString()))
        .as(errors.toString(UTF_8))
        .isZero();
    try (URLClassLoader classes =
        new URLClassLoader(new URL[] {folder.toUri().toURL()}, getClass().getClassLoader())) {
      assertThat(((Callable<?>) classes.loadClass("Example").getConstructor().newInstance()).call())
          .isNotNull();
    }
  }
}
