package dev.keepwarm.worker.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Json;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.invalidation.Invalidators;
import dev.keepwarm.worker.invalidation.TableShapes;
import dev.keepwarm.worker.invalidation.Targets;
import dev.keepwarm.worker.kafka.TopicReader;
import dev.keepwarm.worker.records.DeadLetter;
import dev.keepwarm.worker.status.Table;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** A replay changes nothing in the topic. An invalidation can safely be applied twice. */
@Command(
    name = "dead-letters",
    description =
        "List the records that could not be used, or replay the invalidations among them.")
final class DeadLettersCommand extends ConfigCommand {
  @Option(
      names = "--replay",
      description = "Apply the invalidations and changes that the present configuration can use.")
  private boolean replay;

  @Option(
      names = "--since",
      paramLabel = "DURATION",
      description = "Only those of the last so long, such as 2h.")
  private @Nullable Duration since;

  @Option(names = "--json", description = "Print each letter as a line of JSON.")
  private boolean json;

  private long letters;
  private long applied;
  private long refused;

  @Override
  protected int run(WorkerConfig config) {
    if (replay && json) {
      throw new IllegalArgumentException("give either --replay or --json");
    }
    try (Servers servers = new Servers(config);
        Announcer announcer = new Announcer(servers, config.namespace(), err())) {
      servers.admin();
      BiConsumer<DeadLetter, Instant> each =
          replay
              ? new Replay(config, servers.invalidators(announcer::announce))::apply
              : this::print;
      long from = since == null ? 0 : Clock.SYSTEM.millis() - since.toMillis();
      try (var consumer = servers.kafka.reader()) {
        TopicReader.readAll(
            consumer,
            TopicReader.partitions(consumer, config.namespace().deadLetters()),
            record -> {
              DeadLetter letter = Json.readOrNull(record.value(), DeadLetter.class);
              if (letter != null
                  && letter.topic() != null
                  && letter.value() != null
                  && record.timestamp() >= from) {
                letters++;
                each.accept(letter, Instant.ofEpochMilli(record.timestamp()));
              }
            });
      }
    }
    if (!json) {
      out()
          .println(
              Table.count(letters, "dead letter")
                  + (replay
                      ? ": "
                          + applied
                          + " applied, "
                          + refused
                          + " still refused, "
                          + (letters - applied - refused)
                          + " not invalidations"
                      : ""));
    }
    if (refused > 0) {
      err().println("Where a record does not hold its key, run: keepwarm invalidate CACHE --all");
    }
    return refused == 0 ? 0 : 1;
  }

  private void print(DeadLetter letter, Instant at) {
    if (json) {
      out().println(Json.MAPPER.<ObjectNode>valueToTree(letter).put("at", at.toEpochMilli()));
    } else {
      print(letter, at, letter.reason());
    }
  }

  private void print(DeadLetter letter, Instant at, String reason) {
    String shown =
        letter.size() == 0 && letter.key() != null
            ? "a tombstone for " + Text.quote(new String(letter.key(), UTF_8))
            : Text.quote(letter.preview());
    out()
        .printf(
            "%s  %s-%d offset %d%n  %s%n  %s%n",
            at,
            letter.topic(),
            letter.partition(),
            letter.offset(),
            reason.replaceAll("\\p{Cc}", " "),
            shown);
  }

  private final class Replay {
    private final WorkerConfig config;
    private final Invalidators invalidators;
    private final Targets targets;

    Replay(WorkerConfig config, Invalidators invalidators) {
      this.config = config;
      this.invalidators = invalidators;
      TableShapes tables = new TableShapes(() -> config);
      tables.refresh();
      targets = new Targets(config, 0, tables);
    }

    void apply(DeadLetter letter, Instant at) {
      if (letter.topic().equals(config.namespace().accessEvents())) {
        return;
      }
      List<String> reasons = new ArrayList<>();
      if (letter.size() > letter.value().length) {
        reasons.add("only the start of this record was kept");
      } else if (!config.invalidationTopics(0).contains(letter.topic())) {
        reasons.add("no cache follows this topic");
      } else {
        var record =
            new ConsumerRecord<>(
                letter.topic(),
                letter.partition(),
                letter.offset(),
                letter.key(),
                letter.size() == 0 ? null : letter.value());
        targets
            .of(record, at.toEpochMilli(), reasons::add)
            .forEach(target -> Futures.join(invalidators.apply(target)));
      }
      if (reasons.isEmpty()) {
        applied++;
      } else {
        refused++;
        print(letter, at, String.join("; ", reasons));
      }
    }
  }
}
