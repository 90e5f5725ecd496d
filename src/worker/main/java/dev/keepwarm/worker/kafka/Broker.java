package dev.keepwarm.worker.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.Reader;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Properties;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.utils.Time;
import org.jspecify.annotations.Nullable;

/** A single Kafka broker in this process, on loopback. It creates no topics by itself. */
public final class Broker {
  public static final String HOST = "127.0.0.1";

  private static final String SETTINGS =
      """
      process.roles=broker,controller
      node.id=1
      controller.listener.names=CONTROLLER
      inter.broker.listener.name=BROKER
      listener.security.protocol.map=CLIENT:PLAINTEXT,BROKER:PLAINTEXT,CONTROLLER:PLAINTEXT
      auto.create.topics.enable=false
      group.initial.rebalance.delay.ms=0
      offsets.topic.replication.factor=1
      offsets.topic.num.partitions=1
      transaction.state.log.replication.factor=1
      transaction.state.log.min.isr=1
      share.coordinator.state.topic.replication.factor=1
      controlled.shutdown.enable=false
      num.network.threads=2
      num.io.threads=2
      log.cleaner.dedupe.buffer.size=8388608
      log.index.size.max.bytes=1048576
      # These bound its disk.
      log.retention.check.interval.ms=30000
      log.segment.delete.delay.ms=5000
      offsets.topic.segment.bytes=16777216
      metadata.log.segment.bytes=8388608
      metadata.log.max.record.bytes.between.snapshots=8388608
      metadata.max.retention.bytes=16777216
      """;

  private final Path folder;
  private final Properties settings = new Properties();
  private @Nullable KafkaRaftServer server;

  /** The ports may differ from one run in this folder to the next. */
  public Broker(Path folder, int port, int controllerPort, Map<String, String> overrides) {
    this.folder = folder;
    try {
      settings.load(new java.io.StringReader(SETTINGS));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    String controller = HOST + ":" + controllerPort;
    settings.put("controller.quorum.voters", "1@" + controller);
    settings.put("listeners", "BROKER://" + HOST + ":" + port + ",CONTROLLER://" + controller);
    settings.put("log.dirs", folder.resolve("data").toString());
    settings.putAll(overrides);
  }

  /** Writes the file from which Kafka's own scripts could run it. */
  public Path writeSettings() throws IOException {
    Path file = Files.createDirectories(folder).resolve("server.properties");
    try (Writer out = Files.newBufferedWriter(file)) {
      settings.store(out, null);
    }
    return file;
  }

  /** Makes an empty log if the folder has none, and returns the log's id. */
  public String format() throws IOException {
    Path meta = folder.resolve("data/meta.properties");
    if (!Files.exists(meta)) {
      StorageTool.execute(
          new String[] {
            "format", "--config", writeSettings().toString(), "--cluster-id=" + Uuid.randomUuid()
          },
          new PrintStream(OutputStream.nullOutputStream(), false, UTF_8));
    }
    Properties stored = new Properties();
    try (Reader in = Files.newBufferedReader(meta)) {
      stored.load(in);
    }
    return requireNonNull(stored.getProperty("cluster.id"));
  }

  /** Returns once it takes clients. */
  public synchronized void start() {
    server = new KafkaRaftServer(KafkaConfig.fromProps(settings, false), Time.SYSTEM);
    server.startup();
  }

  public synchronized void stop() {
    if (server != null) {
      server.shutdown();
      server.awaitShutdown();
      server = null;
    }
  }
}
