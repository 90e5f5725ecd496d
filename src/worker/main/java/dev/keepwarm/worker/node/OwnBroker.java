package dev.keepwarm.worker.node;

import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.core.store.RedisBackend;
import dev.keepwarm.worker.ConfigException;
import dev.keepwarm.worker.kafka.Broker;
import dev.keepwarm.worker.kafka.SingleLease;
import io.lettuce.core.RedisException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The broker of a worker with no Kafka, and that worker's right to run: its folder and its lease.
 */
final class OwnBroker implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(OwnBroker.class);
  private static final Duration RENEWAL = ofSeconds(1);

  /** A holder gets so long to take its lease again, as after a flush of Redis. */
  private static final long COURTESY_MS = 3_000;

  /** The controller refuses a broker until the session of the one that was killed has ended. */
  private static final Map<String, String> SETTINGS =
      Map.of(
          "broker.session.timeout.ms",
          "3000",
          "broker.heartbeat.interval.ms",
          "500",
          "metadata.max.idle.interval.ms",
          "0");

  private final Path stateDir;
  private final SingleLease lease;
  private final Scheduler scheduler;
  private @Nullable FileChannel folderLock;
  private @Nullable Long refusedAt;
  private volatile SingleLease.@Nullable Holder own;
  private volatile @Nullable Broker broker;
  private volatile @Nullable String logId;

  OwnBroker(Path stateDir, RedisBackend redis) {
    this.stateDir = stateDir.toAbsolutePath().normalize();
    lease = new SingleLease(redis);
    scheduler = redis.scheduler();
  }

  /** Null once this worker has the folder and the lease; otherwise why it waits. */
  synchronized @Nullable String claim() {
    try {
      if (!locksFolder()) {
        return "another worker runs in " + stateDir;
      }
      SingleLease.Holder held = Futures.join(lease.holder()).orElse(null);
      String place = Text.stamp(SingleLease.machine(), stateDir);
      if (held != null && !held.place().equals(place)) {
        refusedAt = scheduler.nanos();
      }
      if (refusedAt != null && scheduler.millisSince(refusedAt) < COURTESY_MS) {
        return "another worker with no Kafka holds the lease"
            + (held == null ? "" : ", on " + held.machine())
            + ". For more than one, add kafka to the file";
      }
      try (ServerSocket first = freePort();
          ServerSocket second = freePort()) {
        SingleLease.Holder candidate =
            new SingleLease.Holder(place, SingleLease.machine(), first.getLocalPort());
        if (!Futures.join(lease.take(candidate)).equals(candidate)) {
          return "another worker with no Kafka has just taken the lease";
        }
        own = candidate;
        broker =
            new Broker(
                stateDir.resolve("broker"), first.getLocalPort(), second.getLocalPort(), SETTINGS);
        return null;
      }
    } catch (RedisException e) {
      return "Redis cannot say whether another worker runs: " + Text.of(e);
    } catch (IOException e) {
      throw new ConfigException(
          "stateDir: "
              + stateDir
              + " cannot be used, so set another: "
              + e.getClass().getSimpleName());
    }
  }

  private static ServerSocket freePort() throws IOException {
    return new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
  }

  private boolean locksFolder() throws IOException {
    if (folderLock != null) {
      return true;
    }
    FileChannel file =
        FileChannel.open(
            Files.createDirectories(stateDir).resolve("worker.lock"),
            StandardOpenOption.CREATE,
            StandardOpenOption.WRITE);
    try {
      folderLock = file.tryLock() == null ? null : file;
    } catch (OverlappingFileLockException inThisProcess) {
      folderLock = null;
    }
    if (folderLock == null) {
      file.close();
    }
    return folderLock != null;
  }

  String servers() {
    return Broker.HOST + ":" + requireNonNull(own).port();
  }

  /** Keeps the lease from now on, and tells of its loss. While Redis is away nobody can take it. */
  void keepLease(Consumer<Throwable> lost) {
    scheduler.every(
        RENEWAL,
        () -> {
          SingleLease.Holder mine = own;
          if (mine != null) {
            Futures.detach(
                lease
                    .take(mine)
                    .thenAccept(
                        holder -> {
                          if (!holder.equals(mine)) {
                            lost.accept(
                                new KafkaException(
                                    "another worker with no Kafka has taken its lease, on "
                                        + holder.machine()));
                          }
                        }));
            Optional.ofNullable(logId).ifPresent(id -> Futures.detach(lease.noteLog(id)));
          }
        });
  }

  /** Returns the id of its log. */
  synchronized String start() throws IOException, InterruptedException {
    if (own == null) {
      throw new InterruptedException("the worker has stopped");
    }
    Broker made = requireNonNull(broker);
    log.info(
        "The file has no kafka, so this worker runs a broker of its own, with its data in {}",
        stateDir);
    String id = made.format();
    made.start();
    return id;
  }

  /** Whatever an earlier log held has been made up for. */
  void settle(String id) {
    logId = id;
  }

  @Override
  public synchronized void close() {
    Optional.ofNullable(broker).ifPresent(Broker::stop);
    SingleLease.Holder mine = own;
    own = null;
    if (mine != null) {
      Futures.awaitQuietly(lease.release(mine), RENEWAL);
    }
    org.apache.commons.io.IOUtils.closeQuietly(folderLock);
  }
}
