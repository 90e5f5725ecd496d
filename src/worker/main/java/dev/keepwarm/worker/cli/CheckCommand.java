package dev.keepwarm.worker.cli;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.stream.Collectors.joining;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.Threads;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.worker.ConfigException;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.OriginConfig;
import dev.keepwarm.worker.config.Sections;
import dev.keepwarm.worker.config.TeamFiles;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.kafka.KafkaClients;
import dev.keepwarm.worker.kafka.TopicPlan;
import dev.keepwarm.worker.origin.Origin;
import dev.keepwarm.worker.origin.jdbc.TableShape;
import dev.keepwarm.worker.status.OtherFleet;
import dev.keepwarm.worker.status.Table;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.CreateTopicsOptions;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Tests each thing that a worker depends on, and names every one that is wrong. */
@Command(
    name = "check",
    description = "Test the configuration, Kafka, the topics, Redis and each origin.")
final class CheckCommand extends ConfigCommand {
  private static final double LEAST_READS_WITHOUT_BATCHES = 0.25;

  @Option(
      names = "--key",
      arity = "2",
      paramLabel = "CACHE KEY",
      hideParamSyntax = true,
      description = "Instead, load one key, write nothing, and compare it with what Redis holds.")
  private List<String> key = new ArrayList<>();

  @Option(
      names = "--offline",
      description = "Test only the file. Unset variables and missing secret files are warnings.")
  private boolean offline;

  @Option(
      names = "--ignore",
      paramLabel = "FIELD",
      split = ",",
      description =
          "With --key: JSON fields to leave out, by name at any depth, or by path such as $.items[*].updatedAt.")
  private Set<String> ignored = new HashSet<>();

  @Option(
      names = "--team",
      paramLabel = "FILE",
      description =
          "Test only this team's file, against the rest. It takes the place of an included file of its name. The others' variables and secrets need not be there.")
  private @Nullable Path team;

  private final Set<String> unchecked = new LinkedHashSet<>();
  private final List<String> refusals = new ArrayList<>();

  @Override
  protected WorkerConfig read(Path file) {
    Consumer<String> missing = offline ? unchecked::add : null;
    Path own = team;
    if (own != null) {
      return withTeam(WorkerConfig.read(file, System.getenv(), what -> {}), own, missing);
    }
    TeamFiles teams =
        new TeamFiles(WorkerConfig.read(file, System.getenv(), missing), sections -> {}, missing);
    teams.take(teams.look(), (name, version) -> false);
    teams.states().forEach(state -> Optional.ofNullable(state.problem()).ifPresent(refusals::add));
    return teams.config();
  }

  /** The main file with only this one, once that is known to fit among all. */
  private static WorkerConfig withTeam(
      WorkerConfig main, Path file, @Nullable Consumer<String> missing) {
    if (!main.includes().takesNameOf(file)) {
      throw new ConfigException(
          file
              + ": workers would not take a file of this name, as their include is "
              + main.includes()
              + "; give it the name that it will have there");
    }
    TeamFiles rest = new TeamFiles(main, sections -> {}, what -> {});
    Map<String, TeamFiles.Content> others = rest.look();
    List<String> alike =
        others.keySet().stream()
            .filter(other -> Objects.equals(Path.of(other).getFileName(), file.getFileName()))
            .toList();
    // Where teams have folders of their own, the folder tells their files apart.
    others
        .keySet()
        .removeIf(
            other ->
                alike.contains(other)
                    && (alike.size() == 1
                        || Objects.equals(folderOf(Path.of(other)), folderOf(file))));
    rest.take(others, (name, version) -> false);
    Sections own = rest.parse(file.toString(), TeamFiles.read(file), missing);
    own.checkAmong(rest.config().contents().files());
    return main.withTeams(List.of(own)).only(cache -> !cache.team().isMain());
  }

  private static @Nullable Path folderOf(Path file) {
    return requireNonNull(file.toAbsolutePath().getParent()).getFileName();
  }

  @Override
  protected int run(WorkerConfig config) throws Exception {
    if (offline && !key.isEmpty()) {
      throw new IllegalArgumentException("give either --offline or --key");
    }
    if (key.isEmpty() && !ignored.isEmpty()) {
      throw new IllegalArgumentException("--ignore needs --key");
    }
    Checklist list = new Checklist(out());
    try (Servers servers = new Servers(config)) {
      if (!key.isEmpty()) {
        Limits.checkRange("the number of --key options", key.size() / 2, 1, 1);
        return KeyCheck.run(config, config.cache(key.get(0)), key.get(1), ignored, servers, out());
      }
      list.step(
          "config",
          () ->
              Table.count(config.caches().size(), "cache")
                  + " on "
                  + Table.count(
                      team == null
                          ? config.origins().size()
                          : config.caches().values().stream()
                              .map(CacheConfig::origin)
                              .distinct()
                              .count(),
                      "origin"));
      refusals.forEach(
          refusal ->
              list.step(
                  "included file",
                  () -> {
                    throw new ConfigException(refusal);
                  }));
      unchecked.forEach(what -> list.warn("not tested", what));
      for (CacheConfig cache : config.caches().values()) {
        if (cache.get(Settings.MIN_READS_PER_TTL) < LEAST_READS_WITHOUT_BATCHES
            && !cache.fetch().isBatch()
            && !cache.fetch().isCode()) {
          list.warn(
              "cache " + cache.name(),
              "with so low a minReadsPerTtl and no batches, the origin can get several times a lock's calls. See docs/origins.md#a-long-tail-in-batches");
        }
      }
      if (!offline && team == null) {
        fleet(config, servers, list);
      }
      if (!offline) {
        caches(config, servers, list);
      }
    }
    return list.exitCode();
  }

  private static void fleet(WorkerConfig config, Servers servers, Checklist list) {
    if (config.kafka().isOwn()) {
      list.step(
          "Kafka",
          () ->
              "none is set, so one worker runs a broker of its own, with its data in "
                  + usable(requireNonNull(config.stateDir())));
      var unused = new RedisChecks(config.on(config.redis()), servers.redis(), list).run();
      return;
    }
    boolean kafka =
        list.step(
            "Kafka",
            () ->
                Table.count(
                        KafkaClients.result(servers.admin().describeCluster().nodes()).size(),
                        "broker")
                    + " at "
                    + config.kafka());
    if (kafka) {
      list.step("topics", () -> topics(config, servers.admin()));
    }
    if (new RedisChecks(config.on(config.redis()), servers.redis(), list).run() && kafka) {
      list.step(
          "namespace",
          () ->
              namespace(
                  config, new OtherFleet(config.namespace(), servers.admin(), servers.redis())));
    }
  }

  private static Path usable(Path folder) {
    Path existing =
        Stream.iterate(folder.toAbsolutePath(), Objects::nonNull, Path::getParent)
            .filter(Files::exists)
            .findFirst()
            .orElseThrow();
    if (!Files.isDirectory(existing) || !Files.isWritable(existing)) {
      throw new ConfigException("stateDir: " + folder + " cannot be written to, so set another");
    }
    return folder;
  }

  /** The other servers and the origins, as far as these caches use them. */
  private static void caches(WorkerConfig config, Servers servers, Checklist list) {
    config.contents().servers().values().stream()
        .filter(server -> !server.isMain() && !config.on(server).caches().isEmpty())
        .forEach(server -> new RedisChecks(config.on(server), servers.redis(server), list).run());
    for (OriginConfig origin : config.origins().values()) {
      List<CacheConfig> asking =
          config.caches().values().stream()
              .filter(
                  cache ->
                      cache.origin().equals(origin)
                          || (cache.versions() != null && cache.versions().origin().equals(origin)))
              .toList();
      if (!asking.isEmpty()) {
        origin(origin, asking, list);
      }
    }
    FeedChecks.run(config, list);
  }

  private static String namespace(WorkerConfig config, OtherFleet otherFleet)
      throws InterruptedException {
    OtherFleet.Census census = otherFleet.count(sofar -> false);
    if (!census.strangers().isEmpty()) {
      throw new KafkaException(otherFleet.describe(census));
    }
    SortedSet<String> others = otherFleet.withOtherCaches(census.members(), config);
    if (!others.isEmpty()) {
      throw new KafkaException(otherFleet.describeOtherCaches(others));
    }
    return "no other fleet uses it";
  }

  private static String topics(WorkerConfig config, Admin admin) throws Checklist.Warning {
    TopicPlan plan = new TopicPlan(config);
    Map<String, Integer> existing = plan.existing(admin);
    plan.plannerPartitions(existing);
    Set<String> lacking = new TreeSet<>(config.invalidationTopics(0));
    lacking.remove(config.namespace().invalidations());
    lacking.removeAll(TopicPlan.existing(admin, lacking).keySet());
    List<String> missing = plan.missing(existing).stream().map(TopicPlan.Topic::name).toList();
    if (!config.topics().create()) {
      lacking.addAll(missing);
    }
    if (!lacking.isEmpty()) {
      throw new KafkaException("missing: " + String.join(", ", lacking));
    }
    Set<String> remarks =
        plan.create(admin, existing, new CreateTopicsOptions().validateOnly(true));
    Checklist.Warning.ifSet(plan.underReplicated(admin));
    return missing.isEmpty()
        ? "all " + existing.size() + " exist"
        : missing.size()
            + " are missing, and a worker will create them"
            + remarks.stream().map(remark -> "; " + remark).collect(joining());
  }

  private static String follow(CacheConfig cache, CacheConfig.Follow follow) throws Exception {
    TableShape table = TableShape.of(cache.origin(), follow.source());
    if (table == null && !follow.columns().isEmpty()) {
      throw new Checklist.Warning(
          "its table is not in its SQL origin, so it was not tested. Columns outside the primary key need the whole old row: REPLICA IDENTITY FULL, or binlog_row_image=FULL");
    }
    String unfit = table == null ? null : table.unfitType(follow.columns());
    if (unfit != null) {
      throw new IllegalArgumentException(unfit);
    }
    Checklist.Warning.ifSet(table == null ? null : table.obstacle(follow.columns()));
    return table == null ? "it uses the records' keys" : "its changes give the old and the new key";
  }

  private static void origin(OriginConfig config, List<CacheConfig> caches, Checklist list) {
    try (Origin origin = Origin.open(config, Map.of(), Clock.SYSTEM)) {
      for (CacheConfig cache : caches) {
        cache.followedTopics().stream()
            .filter(follow -> cache.origin().equals(config))
            .forEach(
                follow ->
                    list.step(
                        "cache " + cache.name() + ", following " + follow.source(),
                        () -> follow(cache, follow)));
        list.step(
            "origin " + config.name() + ", cache " + cache.name(),
            () -> within(config.timeout().plusSeconds(2), () -> origin.check(cache)));
      }
    }
  }

  /** Gives up on a call even if it ignores interruption. */
  static <T> T within(Duration limit, Callable<T> call) throws Exception {
    FutureTask<T> task = new FutureTask<>(call);
    Threads.start("check", task);
    try {
      return task.get(limit.toMillis(), MILLISECONDS);
    } catch (TimeoutException e) {
      task.cancel(true);
      throw new TimeoutException("no answer within " + Text.of(limit));
    }
  }
}
