package dev.keepwarm.worker.cli;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.KeepwarmException;
import dev.keepwarm.worker.config.OriginConfig;
import dev.keepwarm.worker.config.RedisConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Lists or removes what a deployment has left in its servers. */
@Command(
    name = "uninstall",
    description =
        "List what Keepwarm has made in Redis, Kafka and each database. Your cached values are left alone.")
final class UninstallCommand extends ConfigCommand {
  @Option(
      names = "--apply",
      description = "Remove it. This is refused while a worker or a feed runs.")
  private boolean apply;

  @Override
  protected int run(WorkerConfig config) throws Exception {
    try (Servers servers = new Servers(config)) {
      // Nothing is removed unless every server has answered.
      List<Leftovers.Finding> findings = new ArrayList<>();
      for (RedisConfig server : config.contents().servers().values()) {
        findings.add(RedisLeftovers.find(config.on(server), servers.redis(server)));
      }
      findings.add(
          config.kafka().isOwn()
              ? Leftovers.inFolder(requireNonNull(config.stateDir()), config.namespace())
              : Leftovers.inKafka(config.namespace(), servers.admin()));
      for (OriginConfig origin : config.origins().values()) {
        findings.add(Leftovers.inDatabase(origin, config.namespace()));
      }
      List<String> running =
          findings.stream().flatMap(each -> each.running().stream()).distinct().toList();
      if (apply && !running.isEmpty()) {
        throw new KeepwarmException(
            "nothing was removed, as "
                + String.join(", and ", running)
                + ". Stop every worker, and every application with follow, and try again in a few seconds",
            null);
      }
      List<Leftovers.Item> items =
          findings.stream().flatMap(each -> each.items().stream()).toList();
      for (Leftovers.Item item : items) {
        if (apply) {
          item.removal().run();
        }
        out().println((apply ? "removed  " : "") + item.what());
      }
      out()
          .println(
              items.isEmpty()
                  ? "Nothing of namespace " + config.namespace().name() + " is left."
                  : apply
                      ? "Your cached values are as they were, and expire as usual."
                      : "Nothing has been changed. To remove these, run it with --apply"
                          + (running.isEmpty()
                              ? "."
                              : ", which is refused while "
                                  + String.join(", and ", running)
                                  + "."));
      return 0;
    }
  }
}
