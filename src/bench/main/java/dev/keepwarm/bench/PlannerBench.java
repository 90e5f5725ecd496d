package dev.keepwarm.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.Json;
import dev.keepwarm.core.Threads;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.worker.kafka.TopicReader;
import dev.keepwarm.worker.records.Outcome;
import dev.keepwarm.worker.records.RebuildRequest;
import dev.keepwarm.worker.records.RebuildResult;
import dev.keepwarm.worker.status.Table;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.IntUnaryOperator;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/**
 * The planner's speed, on a 512 MB heap. This process is its broker, and answers each of its
 * requests with "fresh".
 */
final class PlannerBench {
  private static final int EVENTS = 1_000_000;
  private static final int KEYS = 100_000;
  private static final int WARM_UP = 300_000;
  private static final int ROUNDS = 3;

  private record Batch(int events, IntUnaryOperator keyOfEvent, int count) {}

  private final Stage stage;
  private final Path folder = Local.folder("planner");
  private final Producer<String, byte[]> producer;
  private final RandomGenerator random = new SplittableRandom(1);

  private PlannerBench(Stage stage) {
    this.stage = stage;
    AtExit.<AutoCloseable>close(() -> Local.delete(folder));
    producer = AtExit.close(stage.clients.producer());
  }

  static void againstBareCount(Stage stage) throws IOException {
    PlannerBench bench = new PlannerBench(stage);
    Samples bare = new Samples();
    Samples planner = new Samples();
    for (int round = 0; round < ROUNDS; round++) {
      for (String mode : List.of("bare", "planner")) {
        Namespace namespace = bench.deployment(mode + round);

        (mode.equals("bare") ? bare : planner)
            .add(
                bench
                    .run(
                        mode,
                        namespace,
                        List.of(
                            new Batch(
                                WARM_UP, event -> KEYS + bench.random.nextInt(WARM_UP / 10), 1),
                            new Batch(EVENTS, event -> bench.random.nextInt(KEYS), 1)))
                    .eventsPerSecond());
      }
    }
    Stage.print(
        "A million events over 100,000 keys: median and range of " + ROUNDS + " rounds",
        new Table("", "Events a second")
            .row("Bare parse, repartition and count", bare.show(0))
            .row("Planner", planner.show(0)));
    Stage.figure("plannerVsBareCount", planner.median() / bare.median());
  }

  static void atTenTimesKeys(Stage stage) throws IOException {
    PlannerBench bench = new PlannerBench(stage);
    List<Integer> sizes = List.of(KEYS, 10 * KEYS);
    List<List<Samples>> measured =
        Stream.generate(() -> Stream.generate(Samples::new).limit(3).toList()).limit(2).toList();
    for (int keys : sizes) {
      Namespace namespace = bench.deployment("keys" + keys);
      bench.run("fill", namespace, List.of(new Batch(keys, event -> event, 10)));
    }
    for (int round = 0; round < ROUNDS; round++) {
      for (int keys : sizes) {
        Namespace namespace = new Namespace("keys" + keys);

        PlannerRun.Report report =
            bench.run(
                "planner",
                namespace,
                Stream.of(WARM_UP, EVENTS)
                    .map(size -> new Batch(size, event -> bench.random.nextInt(keys), 1))
                    .toList());
        if (report.inDemand() != keys) {
          throw new IllegalStateException(report.inDemand() + " keys were in demand, not " + keys);
        }
        List<Samples> samples = measured.get(sizes.indexOf(keys));
        samples.get(0).add(report.eventsPerSecond());
        samples.get(1).add(report.secondsToStart());
        samples.get(2).add(report.heapBytes() / 1e6);
      }
    }
    Table table =
        new Table("Keys in demand", "Events a second", "Start and restore, in s", "Heap in MB");
    IntStream.range(0, 2)
        .forEach(
            i ->
                table.row(
                    sizes.get(i),
                    measured.get(i).get(0).show(0),
                    measured.get(i).get(1).show(1),
                    measured.get(i).get(2).show(0)));
    Stage.print(
        "A million events, after restoring from the changelog: median and range of "
            + ROUNDS
            + " rounds",
        table);
    Stage.figure(
        "plannerAtTenTimesKeys", measured.get(1).get(0).median() / measured.get(0).get(0).median());
    Stage.figure("plannerRestoreSeconds", measured.get(1).get(1).median());
    Stage.figure(
        "plannerBytesPerKey",
        Math.rint(
            (measured.get(1).get(2).median() - measured.get(0).get(2).median())
                * 1e6
                / (9 * KEYS)));
  }

  private Namespace deployment(String name) throws IOException {
    String yaml = stage.config(name, "java: {}", "item: {origin: db, ttl: 1h}");
    Files.writeString(folder.resolve(name + ".yaml"), yaml);
    return stage.createTopics(yaml).namespace();
  }

  private void send(Namespace namespace, Batch batch) {
    for (int event = 0; event < batch.events(); event++) {
      var unused =
          producer.send(
              new ProducerRecord<>(
                  namespace.accessEvents(),
                  ("{\"cache\":\"item\",\"key\":\""
                          + batch.keyOfEvent().applyAsInt(event)
                          + "\",\"count\":"
                          + batch.count()
                          + "}")
                      .getBytes(UTF_8)));
    }
    producer.flush();
  }

  private PlannerRun.Report run(String mode, Namespace namespace, List<Batch> batches)
      throws IOException {
    List<String> command =
        new ArrayList<>(List.of(mode, folder.resolve(namespace.name() + ".yaml").toString()));
    batches.forEach(batch -> command.add(Integer.toString(batch.events())));
    try (Consumer<byte[], byte[]> requests = stage.clients.reader()) {
      List<TopicPartition> partitions =
          TopicReader.partitions(requests, namespace.rebuildRequests("db"));
      requests.assign(partitions);
      requests.endOffsets(partitions).forEach(requests::seek);
      ChildProcess child = Stage.workerJvm(folder, PlannerRun.class, command);
      int sent = 0;
      while (child.isAlive()) {
        if (child.output().lines().filter(PlannerRun.SEND::equals).count() > sent) {
          Batch batch = batches.get(sent++);
          Threads.start("events", () -> send(namespace, batch));
        }
        requests
            .poll(ofMillis(100))
            .forEach(
                record ->
                    answer(
                        namespace,
                        requireNonNull(Json.readOrNull(record.value(), RebuildRequest.class))));
      }
      if (child.awaitExit(ofSeconds(1)) != 0) {
        throw new IllegalStateException(child.output());
      }
      return Json.MAPPER.readValue(
          child.output().lines().reduce("", (earlier, last) -> last), PlannerRun.Report.class);
    }
  }

  private void answer(Namespace namespace, RebuildRequest request) {
    long now = System.currentTimeMillis();
    var unused =
        producer.send(
            new ProducerRecord<>(
                namespace.rebuildResults(),
                request.id().toString(),
                Json.write(
                    RebuildResult.settled(
                        request, Outcome.FRESH, now, 3_600_000, now + 3_600_000, null))));
  }
}
