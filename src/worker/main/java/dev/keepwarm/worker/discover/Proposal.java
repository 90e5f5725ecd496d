package dev.keepwarm.worker.discover;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.KeyParts;
import dev.keepwarm.core.model.SettingValues;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerSettings;
import dev.keepwarm.worker.guard.Format;
import dev.keepwarm.worker.status.Table;
import io.lettuce.core.RedisCredentials;
import io.lettuce.core.RedisURI;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * A discovery as one YAML file: its findings in comments, and then a configuration that only
 * observes.
 */
public record Proposal(Discovery discovery, String url, RedisURI redis, @Nullable Path caFile) {
  /** Words of a framework's own, which would make a poor name. */
  private static final Pattern FILLER =
      Pattern.compile("|[0-9]+|laravel|database|cache|flask|keyv|view");

  @Override
  public String toString() {
    List<Evidence> proposed =
        discovery.evidence.stream().filter(each -> each.finding().proposed()).toList();
    String report =
        report().lines().map(line -> ("# " + line).strip()).collect(joining("\n", "", "\n"));
    if (proposed.isEmpty()) {
      return report + "#\n# None of these keys can be kept warm, so there is no configuration.\n";
    }
    Set<String> names = new HashSet<>();
    return report
        + "\n"
        + servers(proposed)
        + "caches:\n"
        + proposed.stream().map(each -> cache(each, names)).collect(joining());
  }

  private String report() {
    Table table = new Table("Family", "Keys", "TTL", "Bytes", "Format", "Read");
    List<Finding> findings = discovery.findings();
    findings.forEach(
        each ->
            table.row(
                shown(each.family()),
                each.keys(),
                each.ttlMs() == null ? "-" : Text.ofMillis(each.ttlMs()),
                requireNonNullElse(each.bytes(), "-"),
                requireNonNullElse(each.format(), each.type()),
                each.readShare() == null
                    ? "-"
                    : Table.decimal(
                            100 * each.readShare(),
                            each.readShare() > 0 && each.readShare() < 0.1 ? 1 : 0)
                        + "%"));
    String others =
        discovery.databases.entrySet().stream()
            .filter(each -> each.getKey() != redis.getDatabase())
            .map(
                each ->
                    Table.count(each.getValue(), "key")
                        + " in database "
                        + each.getKey()
                        + " (end the URL with /"
                        + each.getKey()
                        + ")")
            .collect(joining(", "));
    return (findings.isEmpty()
            ? "Database " + redis.getDatabase() + " is empty.\n"
            : table
                + "\n\nRead is the share of keys that were read in "
                + Text.of(discovery.watched)
                + ". Counts and TTLs are estimates.\n\nWorth warming?\n"
                + findings.stream()
                    .map(each -> "  " + shown(each.family()) + "  " + each.advice() + "\n")
                    .collect(joining()))
        + (others.isEmpty() ? "" : "\nThis server also has " + others + ".\n");
  }

  private static String shown(String family) {
    return family.matches("[!-~]{1,100}")
        ? family
        : quoted(StringUtils.abbreviateMiddle(family, "...", 100));
  }

  private String servers(List<Evidence> proposed) {
    RedisCredentials login =
        requireNonNull(redis.getCredentialsProvider().resolveCredentials().block());
    long shortestMs =
        proposed.stream()
            .mapToLong(each -> requireNonNull(each.finding().ttlMs()))
            .min()
            .orElseThrow();
    // With room for the number of keys to grow by half.
    long sweepRate = 1_500 * CacheConfig.SWEEPS_PER_TTL * discovery.mostOnAMaster / shortestMs;
    return "# Workers only observe until you remove a cache's mode. Before that, fill in its origin, and run: keepwarm compare CACHE\n"
        + "# With no kafka, one worker runs by itself. For a fleet, add: kafka: {bootstrapServers: 'kafka:9092'}\n"
        + "redis:\n  url: "
        + quoted(url.replaceFirst("(?s)//.*@", "//"))
        + "\n"
        + (discovery.isCluster ? "  cluster: true\n" : "")
        + (login.hasUsername() ? "  user: " + quoted(login.getUsername()) + "\n" : "")
        + (login.hasPassword() ? "  password: ${REDIS_PASSWORD}\n" : "")
        + (caFile == null ? "" : "  caFile: " + quoted(caFile.toAbsolutePath().toString()) + "\n")
        + (sweepRate > SettingValues.DEFAULTS.get(WorkerSettings.SWEEP_RATE)
            ? "watch:\n  keysPerSecond: "
                + Math.min(sweepRate, WorkerSettings.SWEEP_RATE.max(SettingValues.DEFAULTS))
                + "    # what the shortest ttl needs; each 3,000 take about 2% of a core of Redis\n"
            : "")
        + "origins:\n"
        + (proposed.stream().anyMatch(Proposal::isBySql)
            ? "  db:\n    jdbc:\n      url: jdbc:postgresql://localhost/your_database    # fill in, with user and password\n"
            : "  # db: {jdbc: {url: 'jdbc:mysql://localhost/your_database'}}    # for follow, with user and password\n")
        + (proposed.stream().allMatch(Proposal::isBySql)
            ? ""
            : "  service:\n    http:\n      baseUrl: http://localhost:9000    # fill in: your service, with an endpoint as in docs/recipes.md\n      headers: {Keepwarm-Token: \"${KEEPWARM_TOKEN:-fill-in}\"}    # the secret that the endpoint requires\n");
  }

  private static boolean isBySql(Evidence evidence) {
    return "sql".equals(evidence.finding().origin());
  }

  private static String cache(Evidence evidence, Set<String> names) {
    Family family = evidence.family();
    Finding finding = evidence.finding();
    String wanted =
        StringUtils.defaultIfEmpty(
            StringUtils.left(
                family.words().stream()
                    .filter(FILLER.asMatchPredicate().negate())
                    .collect(joining("-")),
                60),
            "cache");
    String name =
        Stream.iterate(1, number -> number + 1)
            .map(number -> number == 1 ? wanted : wanted + "-" + number)
            .filter(names::add)
            .findFirst()
            .orElseThrow();
    List<String> parts = family.template().map(KeyParts::names).orElse(List.of("key"));
    return "  "
        + (name.matches("null|true|false|yes|no|on|off") ? quoted(name) : name)
        + ":\n"
        + Stream.of(
                "mode: observe",
                "watch: true",
                "keyPrefix: " + quoted(family.prefix()),
                "keyPattern: " + quoted(family.pattern()),
                family.template().map(template -> "key: " + quoted(template.toString())).orElse(""),
                "ttl: "
                    + Text.ofMillis(requireNonNull(finding.ttlMs()))
                    + "    # make it what the service sets",
                evidence
                    .form()
                    .filter(form -> form.gzip() && isBySql(evidence))
                    .map(form -> "compress: gzip")
                    .orElse(""),
                evidence
                    .form()
                    .filter(form -> form.format() == Format.TEXT)
                    .map(form -> "result: column")
                    .orElse(""),
                isBySql(evidence) ? "origin: db" : "origin: service",
                isBySql(evidence)
                    ? "query: select * from your_table where "
                        + parts.stream()
                            .map(part -> (part.equals("key") ? "id" : part) + " = :" + part)
                            .collect(joining(" and "))
                        + "    # fill in"
                    : "path: /uncached/"
                        + name
                        + parts.stream().map(part -> "/{" + part + "}").collect(joining())
                        + "    # fill in"
                        + (finding.format() == null
                            ? ""
                            : "; it must answer with the bytes that the service stores, in "
                                + finding.format()
                                + ": see docs/recipes.md"),
                isBySql(evidence)
                    ? "# follow: auto    # on PostgreSQL, MySQL or MariaDB, a change then shows at once: see docs/following.md"
                    : "# follow: [{table: your_table, origin: db}]    # each table that the endpoint reads; a change then shows at once: see docs/following.md",
                "# renewFor: 6h    # with follow, an unchanged value is renewed with no load: see docs/renewal.md")
            .filter(line -> !line.isEmpty())
            .map(line -> "    " + line + "\n")
            .collect(joining());
  }

  /** A key's text stays text: it names no variable, and cannot end its line. */
  private static String quoted(String text) {
    String plain = text.replace("${", "$${");
    return plain.matches("[ -~]*")
        ? "'" + plain.replace("'", "''") + "'"
        : plain
            .codePoints()
            .mapToObj(
                letter ->
                    letter == '"'
                            || letter == '\\'
                            || (letter != ' '
                                && !Character.isLetterOrDigit(letter)
                                && (letter < '!' || letter > '~'))
                        ? "\\U%08X".formatted(letter)
                        : Character.toString(letter))
            .collect(joining("", "\"", "\""));
  }
}
