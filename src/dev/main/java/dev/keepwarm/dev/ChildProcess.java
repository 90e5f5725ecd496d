package dev.keepwarm.dev;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.failsafe.Failsafe;
import dev.failsafe.RetryPolicy;
import dev.keepwarm.KeepwarmException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** A process that this JVM started, with its output in a file. */
public final class ChildProcess implements ServerProcess {
  private final Process process;
  private final Path log;

  public ChildProcess(List<String> command, Map<String, String> environment, Path log) {
    this.log = log;
    ProcessBuilder builder =
        new ProcessBuilder(command)
            .directory(requireNonNull(log.getParent()).toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile());
    builder.environment().putAll(environment);
    try {
      process = builder.start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    AtExit.close(this);
  }

  public String output() {
    try {
      return new String(Files.readAllBytes(log), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Waits for a phrase in the output, or throws all of it. */
  public ChildProcess awaitOutput(String phrase) {
    Failsafe.with(
            RetryPolicy.<Boolean>builder()
                .handleResult(false)
                .withDelay(ofMillis(20))
                .withMaxAttempts(-1)
                .withMaxDuration(ofMinutes(2))
                .build())
        .get(() -> !process.isAlive() || output().contains(phrase));
    if (!output().contains(phrase)) {
      close();
      throw new KeepwarmException("a server did not start:\n" + output(), null);
    }
    return this;
  }

  @Override
  public int awaitExit(Duration limit) {
    return process.onExit().orTimeout(limit.toMillis(), MILLISECONDS).join().exitValue();
  }

  @Override
  public long pid() {
    return process.pid();
  }

  @Override
  public boolean isAlive() {
    return process.isAlive();
  }

  @Override
  public void signal(String name) {
    Local.run(List.of("sh", "-c", "kill -s \"$0\" \"$1\"", name, Long.toString(process.pid())));
  }

  /** Kills it, and its children, with no warning. */
  @Override
  public void close() {
    AtExit.forget(this);
    List<ProcessHandle> children = process.descendants().toList();
    process.destroyForcibly();
    children.forEach(ProcessHandle::destroyForcibly);
    awaitExit(ofSeconds(30));
  }
}
