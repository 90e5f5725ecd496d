package dev.keepwarm.worker.config;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.KeyParts;
import dev.keepwarm.core.model.KeyPattern;
import dev.keepwarm.core.model.KeyRules;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.model.SettingValues;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.core.model.TagTemplate;
import dev.keepwarm.core.model.ValueRules;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads one entry of {@code caches}. */
final class CacheConfigReader {
  private static final Duration MIN_WATCHED_TTL = Duration.ofSeconds(2);
  private static final int MAX_ALWAYS_WARM = 1_000;

  private static final String SQL_NAME =
      "([\\p{L}_][\\p{L}\\p{N}_$]{0,62}|\"[^\"\\p{Cntrl}]{1,64}\"|`[^`\\p{Cntrl}]{1,64}`)";
  private static final String TABLE = "(" + SQL_NAME + "\\.)?" + SQL_NAME;

  private static final String AUTO = "auto";

  static final Layout LAYOUT =
      Layout.EMPTY
          .text("origin", "redis", "keyPrefix", "keyPattern", "key")
          .choice("mode", CacheConfig.Mode.class)
          .settings(WorkerSettings.OF_CACHE)
          .and(OriginConfigReader.OF_CACHE)
          .items(
              "follow",
              Layout.EMPTY
                  .text("table", "origin", "topic", "tag")
                  .map("columns")
                  .flag("wholeTable"),
              AUTO)
          .textOrSection("versionQuery", Layout.EMPTY.text("origin", "query").required("query"))
          .list("tags", "alwaysWarm")
          .choice("compress", CacheConfig.Compression.class)
          .required("origin", "ttl");

  private CacheConfigReader() {}

  /**
   * Null if a mistake has been noted that leaves too little of it. An origin or a server that is
   * wrong itself is there, and empty.
   */
  static @Nullable CacheConfig read(
      String name,
      YamlNode cache,
      Team team,
      Map<String, Optional<OriginConfig>> origins,
      Map<String, Optional<RedisConfig>> servers) {
    OriginConfig origin = named(cache.get("origin"), "origin", origins);
    RedisConfig redis =
        cache.get("redis").isSet()
            ? named(cache.get("redis"), "entry of redisServers", servers)
            : requireNonNull(servers.get(RedisConfig.MAIN)).orElse(null);
    KeyRules keys = keys(name, cache);
    CacheConfig.Mode mode = cache.get("mode").choice(CacheConfig.Mode.WARM);
    CacheConfig.Compression compression =
        cache.get("compress").choice(CacheConfig.Compression.NONE);
    boolean hasTtl = cache.attempt(cache.get(Settings.TTL.name())::require).isPresent();
    SettingValues settings =
        cache
            .read(
                hasTtl
                    ? SettingValues.DEFAULTS
                    : SettingValues.DEFAULTS.with(Settings.TTL, Limits.MAX_TTL),
                WorkerSettings.OF_CACHE)
            .with(Settings.FOLLOWED, !cache.get("follow").items().isEmpty());
    if (settings.get(Settings.WATCH)) {
      checkWatchable(cache, settings);
    }
    if (cache.get("key").isSet() && keys.template() == null) {
      return null;
    }
    List<TagTemplate> tags =
        cache.attempt(() -> keyTags(cache.get("tags"), keys)).orElse(List.of());
    Set<String> alwaysWarm =
        cache.attempt(() -> alwaysWarm(cache.get("alwaysWarm"), keys)).orElse(Set.of());
    if (origin == null) {
      return null;
    }
    List<CacheConfig.Follow> follows =
        cache.get("follow").items().stream()
            .flatMap(follow -> follow.attempt(() -> follow(follow, keys, origin, origins)).stream())
            .toList();
    Fetch fetch = fetch(cache, origin, keys);
    YamlNode versionQuery = cache.get("versionQuery");
    CacheConfig.Versions versions =
        versionQuery.isSet()
            ? versionQuery.attempt(() -> versions(versionQuery, keys, origin, origins)).orElse(null)
            : null;
    if (redis == null
        || follows.size() < cache.get("follow").items().size()
        || (versions == null && versionQuery.isSet())) {
      return null;
    }
    CacheConfig read =
        new CacheConfig(
            CacheDefinition.of(name, keys, settings.with(Settings.LOAD_TIMEOUT, origin.timeout()))
                .with(
                    new ValueRules(
                        cache.get("ttlFrom").isSet(), cache.get("tagsFrom").isSet(), tags)),
            cache.place(),
            origin,
            mode,
            fetch,
            follows,
            versions,
            compression,
            alwaysWarm,
            team,
            redis,
            Text.stamp(
                cache.stamp(),
                origin.stamp()
                    + (versions == null || versions.origin().equals(origin)
                        ? ""
                        : versions.origin().stamp()),
                redis.stamp(),
                team.file(),
                team.owner()));
    if (!settings.get(WorkerSettings.RENEW_FOR).isZero()) {
      checkRenewable(cache, read, origins);
    } else if (versionQuery.isSet()) {
      versionQuery.note("is used only with renewFor");
    }
    return read;
  }

  private static CacheConfig.@Nullable Versions versions(
      YamlNode node, KeyRules keys, OriginConfig own, Map<String, Optional<OriginConfig>> origins) {
    OriginConfig database =
        node.isMapping() && node.get("origin").isSet()
            ? named(node.get("origin"), "origin", origins)
            : own;
    if (database == null) {
      return null;
    }
    Fetch query = database.source().versions(node.isMapping() ? node.get("query") : node, keys);
    if (query == null) {
      throw node.mistake(
          "needs a database, which origin "
              + database.name()
              + " is not; write it as {origin: NAME, query: SQL}");
    }
    if (!database.equals(own)
        && own.source().kind().name().equals(database.source().kind().name())) {
      throw node.mistake(
          "must run in " + own.name() + ", as a version proves only a value from the same server");
    }
    return new CacheConfig.Versions(database, query);
  }

  private static void checkRenewable(
      YamlNode node, CacheConfig cache, Map<String, Optional<OriginConfig>> origins) {
    YamlNode renewFor = node.get(WorkerSettings.RENEW_FOR.name());
    List<OriginConfig> databases =
        cache.followedTables().stream()
            .map(CacheConfig.Follow::origin)
            .distinct()
            .flatMap(name -> requireNonNull(origins.get(name)).stream())
            .toList();
    boolean byFeed =
        cache.versions() == null
            && databases.size() == 1
            && (cache.fetch().queries().isEmpty()
                || cache.origin().sharesFeedKind(databases.get(0)));
    if (!byFeed && cache.versions() == null && !cache.fetch().isConditional()) {
      throw renewFor.mistake(
          "needs a proof that a value is unchanged: follow: auto on a query of PostgreSQL, MySQL or MariaDB, or the tables that it reads in follow, all in one origin; a versionQuery; or an HTTP GET of one key");
    }
    for (CacheConfig.Follow follow : byFeed ? cache.follow() : List.<CacheConfig.Follow>of()) {
      TagTemplate tag = follow.tag();
      if (tag != null
          && follow.origin() != null
          && !cache
              .definition()
              .values()
              .mayGive(
                  tag.format(
                      tag.names().stream().distinct().collect(toMap(name -> name, name -> "1"))))) {
        throw renewFor.mistake(
            "needs the changes of "
                + follow.source()
                + " to reach this cache, whose values cannot have the tag that it follows; give it in tags or tagsFrom");
      }
    }
    if (cache.lifetime().perValue()) {
      throw renewFor.mistake("cannot be used with ttlFrom, as a value ends when its own TTL does");
    }
    if (!renewFor.hasUnsetVariable()
        && cache.lifetime().ttl() < Limits.MAX_TTL.toMillis()
        && cache.get(WorkerSettings.RENEW_FOR).toMillis() < cache.lifetime().ttl()) {
      throw renewFor.mistake(
          "expected at least the ttl, which is " + Text.ofMillis(cache.lifetime().ttl()));
    }
  }

  private static <T> @Nullable T named(YamlNode name, String what, Map<String, Optional<T>> known) {
    return name.attempt(
            () -> {
              Optional<T> found = known.get(name.text());
              List<String> names = known.keySet().stream().filter(each -> !each.isEmpty()).toList();
              if (found == null) {
                throw name.mistake(
                    "no "
                        + what
                        + " is named "
                        + Text.quote(name.text())
                        + (names.isEmpty() ? "" : "; " + YamlNode.suggest(name.text(), names)));
              }
              return found.orElse(null);
            })
        .orElse(null);
  }

  private static void checkWatchable(YamlNode cache, SettingValues settings) {
    for (String tags : List.of("tags", "tagsFrom")) {
      if (cache.get(tags).isSet()) {
        cache
            .get(tags)
            .note(
                "cannot be used with watch, as a tag would miss the values that the service stores itself; invalidate by key, or let only the client and the gateway store them");
      }
    }
    YamlNode watch = cache.get(Settings.WATCH.name());
    if (!cache.get("keyPattern").isSet()) {
      watch.note(
          "needs a keyPattern, such as '[0-9]+', so that the application's other keys under the prefix are left alone");
    }
    if (settings.get(Settings.TTL).compareTo(MIN_WATCHED_TTL) < 0) {
      watch.note(
          "needs a ttl of at least "
              + Text.of(MIN_WATCHED_TTL)
              + ", as Redis counts idle time in whole seconds");
    }
  }

  private static Set<String> alwaysWarm(YamlNode list, KeyRules keys) {
    list.check(
        () -> Limits.checkRange("the number of keys", list.items().size(), 0, MAX_ALWAYS_WARM));
    return list.items().stream()
        .map(item -> item.as(keys::check))
        .collect(Collectors.toUnmodifiableSet());
  }

  private static List<TagTemplate> keyTags(YamlNode tags, KeyRules keys) {
    tags.check(
        () -> Limits.checkRange("the number of tags", tags.items().size(), 0, Limits.MAX_TAGS));
    return tags.items().stream()
        .map(
            item ->
                item.as(
                    text -> {
                      TagTemplate tag = new TagTemplate(text.strip());
                      for (String name : tag.names()) {
                        if (!keys.parameterNames().contains(name)) {
                          throw new IllegalArgumentException(
                              "the key has no part named "
                                  + name
                                  + "; "
                                  + YamlNode.suggest(name, keys.parameterNames()));
                        }
                      }
                      return tag;
                    }))
        .toList();
  }

  private static KeyRules keys(String name, YamlNode cache) {
    KeyRules keys =
        new KeyRules(
            requireNonNullElse(cache.get("keyPrefix").textOrNull(), KeyRules.defaultPrefix(name)),
            cache.get("keyPattern").asOrNull(KeyPattern::new),
            cache.get("key").asOrNull(KeyParts::of));
    return keys.pattern() == null && cache.get("keyPattern").isSet()
        ? keys
        : cache
            .attempt(() -> cache.get("keyPrefix").check(() -> CacheConfig.requireSafe(keys)))
            .orElse(keys);
  }

  private static Fetch fetch(YamlNode cache, OriginConfig origin, KeyRules keys) {
    for (String name : OriginConfigReader.OF_CACHE.names()) {
      if (cache.get(name).isSet()
          && !origin.source().kind().cacheSettings().names().contains(name)) {
        cache
            .get(name)
            .note(
                "does not apply, because "
                    + origin.name()
                    + " is a "
                    + origin.source().kind().name()
                    + " origin");
      }
    }
    return origin.source().fetch(cache, keys);
  }

  private static CacheConfig.@Nullable Follow follow(
      YamlNode follow,
      KeyRules keys,
      OriginConfig own,
      Map<String, Optional<OriginConfig>> origins) {
    if (!follow.isMapping() || follow.entries().keySet().equals(Set.of("origin"))) {
      return auto(follow, own, origins);
    }
    boolean isTable = follow.get("table").isSet();
    if (isTable == follow.get("topic").isSet()) {
      throw follow.mistake("expected auto, or either a table or a topic");
    }
    YamlNode name = follow.get(isTable ? "table" : "topic");
    String source = name.text().strip();
    if (!source.matches(isTable ? TABLE : "[A-Za-z0-9._-]{1,249}")) {
      throw name.mistake(
          "expected "
              + (isTable ? "a table's name as in SQL, such as public.product," : "a topic's name,")
              + " but found "
              + Text.quote(source));
    }
    YamlNode other = follow.get("origin");
    if (other.isSet() && !isTable) {
      throw other.mistake("applies only to a table");
    }
    OriginConfig database = other.isSet() ? named(other, "origin", origins) : own;
    if (database == null) {
      return null;
    }
    if (isTable && !database.source().hasChangeFeed()) {
      throw name.mistake(
          "needs PostgreSQL, MySQL or MariaDB, which origin "
              + database.name()
              + " is not; name the table's database in origin, or follow a topic");
    }
    YamlNode whole = follow.get("wholeTable");
    if (whole.flag(false)) {
      if (!isTable || follow.get("tag").isSet() || follow.get("columns").isSet()) {
        throw whole.mistake("applies only to a table with no columns and no tag");
      }
      return new CacheConfig.Follow(source, database.name(), CacheConfig.Follow.WHOLE, null);
    }
    TagTemplate tag =
        follow.get("tag").isSet()
            ? follow.get("tag").as(text -> new TagTemplate(text.strip()))
            : null;
    List<String> parts = tag == null ? keys.partNames() : tag.names();
    Map<String, String> columns = follow.get("columns").allow(parts).texts();
    return new CacheConfig.Follow(
        source,
        isTable ? database.name() : null,
        columns.isEmpty()
                && parts.equals(List.of("key"))
                && (tag != null || keys.template() == null)
            ? List.of()
            : parts.stream().map(part -> columns.getOrDefault(part, part)).toList(),
        tag);
  }

  /** The word alone, or with no more than the origin whose feed is read. */
  private static CacheConfig.@Nullable Follow auto(
      YamlNode follow, OriginConfig own, Map<String, Optional<OriginConfig>> origins) {
    if (!follow.isMapping() && !follow.text().strip().equalsIgnoreCase(AUTO)) {
      throw follow.mistake(
          "expected auto, {table: NAME} or {topic: NAME}, but found " + Text.quote(follow.text()));
    }
    OriginConfig database =
        follow.isMapping() ? named(follow.get("origin"), "origin", origins) : own;
    if (database == null) {
      return null;
    }
    for (OriginConfig each : List.of(own, database)) {
      if (!each.source().hasChangeFeed()) {
        throw follow.mistake(
            "needs PostgreSQL, MySQL or MariaDB to find the tables that a query reads, which origin "
                + each.name()
                + " is not; list the tables with their origin, or follow a topic");
      }
    }
    if (!own.sharesFeedKind(database)) {
      throw follow.mistake(
          "origin "
              + database.name()
              + " is another kind of database than "
              + own.name()
              + ", so it cannot be its primary");
    }
    return new CacheConfig.Follow(CacheConfig.Follow.AUTO, database.name(), List.of(), null);
  }
}
