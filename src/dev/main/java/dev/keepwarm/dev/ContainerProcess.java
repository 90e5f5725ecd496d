package dev.keepwarm.dev;

import static java.time.Duration.ofMinutes;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.github.dockerjava.api.command.InspectContainerResponse;
import com.sun.security.auth.module.UnixSystem;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.testcontainers.containers.BindMode;
import org.testcontainers.containers.GenericContainer;
import org.testcontainers.containers.startupcheck.OneShotStartupCheckStrategy;
import org.testcontainers.containers.wait.strategy.Wait;

/**
 * A command in a container that shares this machine's network and temporary folder. So ports, files
 * and restarts work as they do for a program of this machine.
 */
final class ContainerProcess implements ServerProcess {
  private static final Duration PATIENCE = ofMinutes(5);

  private final GenericContainer<?> container;

  /** With no phrase, it returns once the command has succeeded. */
  ContainerProcess(String image, List<String> command, Path folder, @Nullable String phrase) {
    String temporary = System.getProperty("java.io.tmpdir");
    UnixSystem user = new UnixSystem();
    container = new GenericContainer<>(image);
    container
        .withNetworkMode("host")
        .withFileSystemBind(temporary, temporary, BindMode.READ_WRITE)
        .withFileSystemBind("/etc/passwd", "/etc/passwd", BindMode.READ_ONLY)
        .withWorkingDirectory(folder.toString())
        .withCreateContainerCmdModifier(
            create ->
                create.withUser(user.getUid() + ":" + user.getGid()).withEntrypoint(command.get(0)))
        .withCommand(command.subList(1, command.size()).toArray(String[]::new));
    if (phrase == null) {
      container.withStartupCheckStrategy(new OneShotStartupCheckStrategy().withTimeout(PATIENCE));
    } else {
      container.waitingFor(
          Wait.forLogMessage("(?s).*" + Pattern.quote(phrase) + ".*", 1)
              .withStartupTimeout(PATIENCE));
    }
    container.start();
  }

  private InspectContainerResponse.ContainerState state() {
    return container.getCurrentContainerInfo().getState();
  }

  @Override
  public long pid() {
    return requireNonNull(state().getPidLong());
  }

  @Override
  public boolean isAlive() {
    return container.isRunning();
  }

  @Override
  public void signal(String name) {
    container
        .getDockerClient()
        .killContainerCmd(container.getContainerId())
        .withSignal(name)
        .exec();
  }

  @Override
  public int awaitExit(Duration limit) {
    return container
        .getDockerClient()
        .waitContainerCmd(container.getContainerId())
        .start()
        .awaitStatusCode(limit.toMillis(), MILLISECONDS);
  }

  @Override
  public void close() {
    container.stop();
  }
}
