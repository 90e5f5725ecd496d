package dev.keepwarm.worker.cli;

import dev.keepwarm.KeepwarmException;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.feed.Connector;
import dev.keepwarm.feed.postgres.Publications;
import dev.keepwarm.worker.config.OriginConfig;
import dev.keepwarm.worker.kafka.Groups;
import dev.keepwarm.worker.kafka.KafkaClients;
import dev.keepwarm.worker.origin.jdbc.Feeds;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.GroupListing;

/** What one namespace has made in Kafka, in a worker's folder and in a database. */
final class Leftovers {
  interface Removal {
    void run() throws Exception;
  }

  record Item(String what, Removal removal) {}

  /** Each of {@code running} is a whole clause that says who still uses them. */
  record Finding(List<Item> items, List<String> running) {}

  /** After the namespace. An origin that the file no longer has may have left its own. */
  private static final String TOPICS =
      "\\.(access-events|rebuild-requests\\..+|rebuild-results|invalidations|dead-letters|controls|planner-by-key-repartition|planner-keys-changelog)";

  private static final String GROUPS =
      "\\.(planner|rebuilders|rebuilder\\..+|invalidator(\\.after-\\d+ms)?)";

  private Leftovers() {}

  static Finding inKafka(Namespace namespace, Admin admin) {
    String own = Pattern.quote(namespace.name());
    List<String> groups =
        KafkaClients.result(admin.listGroups().all()).stream()
            .map(GroupListing::groupId)
            .filter(name -> name.matches(own + GROUPS))
            .sorted()
            .toList();
    List<Item> items = new ArrayList<>();
    // Kafka drops a group by itself once its topics are gone.
    groups.forEach(
        group ->
            items.add(
                new Item(
                    "Kafka: group " + group,
                    () -> KafkaClients.result(admin.deleteConsumerGroups(List.of(group)).all()))));
    KafkaClients.result(admin.listTopics().names()).stream()
        .filter(name -> name.matches(own + TOPICS))
        .sorted()
        .forEach(
            topic ->
                items.add(
                    new Item(
                        "Kafka: topic " + topic,
                        () -> KafkaClients.result(admin.deleteTopics(List.of(topic)).all()))));
    return new Finding(
        items,
        groups.stream()
            .flatMap(group -> Groups.members(admin, group).stream())
            .distinct()
            .map(worker -> "worker " + worker + " is running")
            .toList());
  }

  /** The folder may hold other things too. */
  static Finding inFolder(Path stateDir, Namespace namespace) {
    return new Finding(
        Stream.of("broker", namespace.plannerGroup(), "worker.lock")
            .map(stateDir::resolve)
            .filter(Files::exists)
            .filter(
                path ->
                    !path.endsWith("broker") || Files.exists(path.resolve("data/meta.properties")))
            .map(
                path ->
                    new Item("This machine: " + path, () -> FileUtils.forceDelete(path.toFile())))
            .toList(),
        List.of());
  }

  /** Only PostgreSQL's feed makes anything. */
  static Finding inDatabase(OriginConfig origin, Namespace namespace) {
    Connector connector = Feeds.postgresOf(origin);
    if (connector == null) {
      return new Finding(List.of(), List.of());
    }
    try {
      Map<String, Boolean> publications = Publications.of(connector, namespace);
      return new Finding(
          publications.keySet().stream()
              .map(
                  name ->
                      new Item(
                          "Origin " + origin.name() + ": publication " + name,
                          () -> Publications.drop(connector, name)))
              .toList(),
          publications.containsValue(true)
              ? List.of("a feed is reading origin " + origin.name())
              : List.of());
    } catch (SQLException e) {
      throw new KeepwarmException("origin " + origin.name() + " cannot be asked: " + Text.of(e), e);
    }
  }
}
