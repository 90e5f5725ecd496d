package dev.keepwarm.worker.config;

import static java.util.stream.Collectors.groupingBy;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.model.ValueRules;
import dev.keepwarm.worker.ConfigException;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What one file adds to the fleet. The main file and a team's have the same sections. */
public record Sections(
    Team team,
    Map<String, RedisConfig> servers,
    Map<String, OriginConfig> origins,
    Map<String, CacheConfig> caches) {
  static final Layout LAYOUT =
      Layout.EMPTY
          .text("owner")
          .secret("gatewayToken")
          .entries("redisServers", RedisConfigReader.LAYOUT)
          .entries("origins", OriginConfigReader.LAYOUT)
          .entries("caches", CacheConfigReader.LAYOUT);
  private static final int MAX_SERVERS = 100;
  private static final int MAX_ORIGINS = 100;

  /** The caches may use the origins and servers of {@code main} too. */
  static Sections read(
      YamlNode root,
      String file,
      Map<String, Optional<RedisConfig>> mainServers,
      Map<String, OriginConfig> mainOrigins) {
    Team team =
        new Team(
            file,
            root.get("owner").asOrNull(owner -> Limits.checkName("the owner", owner.strip())),
            Secret.unlessBlank(Secret.ofOrNull(root.get("gatewayToken"))));
    Map<String, Optional<RedisConfig>> servers =
        named(root.get("redisServers"), MAX_SERVERS, RedisConfigReader::read);
    Map<String, Optional<OriginConfig>> origins =
        named(
            root.get("origins"),
            MAX_ORIGINS,
            (name, origin) -> OriginConfigReader.read(name, origin, team));
    Map<String, Optional<RedisConfig>> usableServers = union(mainServers, servers);
    Map<String, Optional<OriginConfig>> usableOrigins = union(allRight(mainOrigins), origins);
    Map<String, Optional<CacheConfig>> caches =
        named(
            root.get("caches"),
            Limits.MAX_CACHES,
            (name, cache) ->
                CacheConfigReader.read(name, cache, team, usableOrigins, usableServers));
    for (String name : team.isMain() ? Set.<String>of() : servers.keySet()) {
      if (caches.values().stream()
          .noneMatch(cache -> cache.map(each -> each.redis().name().equals(name)).orElse(true))) {
        root.get("redisServers")
            .get(name)
            .note(
                "no cache is in it; give its caches redis: "
                    + name
                    + ", or they are in the main Redis");
      }
    }
    return new Sections(team, present(servers), present(origins), present(caches));
  }

  static <T> Map<String, Optional<T>> allRight(Map<String, T> entries) {
    Map<String, Optional<T>> all = new LinkedHashMap<>();
    entries.forEach((name, entry) -> all.put(name, Optional.of(entry)));
    return all;
  }

  private static <T> Map<String, T> present(Map<String, Optional<T>> entries) {
    Map<String, T> all = new LinkedHashMap<>();
    entries.forEach((name, entry) -> entry.ifPresent(read -> all.put(name, read)));
    return all;
  }

  private static <T> Map<String, T> union(Map<String, T> first, Map<String, T> second) {
    Map<String, T> both = new LinkedHashMap<>(first);
    both.putAll(second);
    return both;
  }

  /** An entry that is wrong is there, and empty. */
  private static <T> Map<String, Optional<T>> named(
      YamlNode section, int max, BiFunction<String, YamlNode, @Nullable T> read) {
    Map<String, YamlNode> entries = section.attempt(section::entries).orElse(Map.of());
    if (entries.size() > max) {
      throw section.mistake("expected from 1 to " + max + " entries, but found " + entries.size());
    }
    Map<String, Optional<T>> all = new LinkedHashMap<>();
    entries.forEach(
        (name, setting) ->
            all.put(
                name,
                setting.attempt(
                    () ->
                        read.apply(
                            setting.check(() -> Limits.checkName("the name", name)), setting))));
    return all;
  }

  /** The same, where code adds to what some caches' values say about themselves. */
  Sections with(Map<String, ValueRules> more) {
    Map<String, CacheConfig> changed = new LinkedHashMap<>(caches);
    changed.replaceAll((name, cache) -> cache.with(more.getOrDefault(name, ValueRules.NONE)));
    return new Sections(team, servers, origins, changed);
  }

  /** Throws a {@link ConfigException} unless it fits in one fleet with these other files. */
  public void checkAmong(Collection<Sections> others) {
    checkNames("entry of redisServers", MAX_SERVERS, Sections::servers, others);
    checkNames("origin", MAX_ORIGINS, Sections::origins, others);
    checkNames("cache", Limits.MAX_CACHES, Sections::caches, others);
    others.forEach(other -> checkToken(other.team));
    Map<String, List<CacheConfig>> byServer =
        others.stream()
            .flatMap(other -> other.caches.values().stream())
            .collect(groupingBy(cache -> cache.redis().location()));
    Map<List<String>, String> own = new HashMap<>();
    for (CacheConfig cache : caches.values()) {
      String location = cache.redis().location();
      String twin =
          own.put(
              List.of(location, cache.keys().prefix(), String.valueOf(cache.keys().pattern())),
              cache.name());
      if (twin != null) {
        throw new ConfigException(
            cache.place()
                + "has the same keys as cache "
                + twin
                + "; give it its own keyPrefix or keyPattern");
      }
      for (CacheConfig other : byServer.getOrDefault(location, List.of())) {
        if (cache.keys().reachInto(other.keys()) || other.keys().reachInto(cache.keys())) {
          throw new ConfigException(
              cache.place()
                  + "could take the keys of cache "
                  + other.name()
                  + " of "
                  + nameOf(other.team())
                  + ", whose keyPrefix is "
                  + Text.quote(other.keys().prefix())
                  + "; give it a keyPrefix of its own");
        }
      }
    }
    checkReadersLimits(
        Stream.concat(byServer.values().stream().flatMap(List::stream), caches.values().stream()));
  }

  /** A file that was copied may still name the other's token. */
  private void checkToken(Team other) {
    Secret token = team.gatewayToken();
    if (token != null
        && token.equals(other.gatewayToken())
        && !Objects.equals(team.owner(), other.owner())
        && !YamlNode.isStandIn(token.text())) {
      throw new ConfigException(
          team.file()
              + ": has the gatewayToken of "
              + nameOf(other)
              + ", whose owner is another; give it one of its own");
    }
  }

  /** A reader counts its loads in its own Redis. */
  private static void checkReadersLimits(Stream<CacheConfig> all) {
    Map<String, String> servers = new HashMap<>();
    all.filter(cache -> cache.origin().includeReaders())
        .forEach(
            cache -> {
              if (!servers
                  .computeIfAbsent(cache.origin().name(), first -> cache.redis().name())
                  .equals(cache.redis().name())) {
                throw new ConfigException(
                    cache.place()
                        + "origin "
                        + cache.origin().name()
                        + " has includeReaders, so all its caches must be in one Redis");
              }
            });
  }

  private void checkNames(
      String what,
      int max,
      Function<Sections, Map<String, ?>> section,
      Collection<Sections> others) {
    int count = section.apply(this).size();
    for (Sections other : others) {
      count += section.apply(other).size();
      for (String name : section.apply(this).keySet()) {
        if (section.apply(other).containsKey(name)) {
          throw new ConfigException(
              team.file()
                  + ": "
                  + nameOf(other.team)
                  + " already has the "
                  + what
                  + " named "
                  + name
                  + "; choose another name");
        }
      }
    }
    if (count > max) {
      throw new ConfigException(
          team.file()
              + ": a fleet can have "
              + max
              + " of what it adds ("
              + what
              + "), and would have "
              + count);
    }
  }

  private static String nameOf(Team team) {
    return team.isMain() ? "the main file" : team.file();
  }
}
