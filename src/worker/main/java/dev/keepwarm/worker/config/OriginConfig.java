package dev.keepwarm.worker.config;

import dev.keepwarm.core.model.KeyRules;
import dev.keepwarm.core.model.OriginLimits;
import dev.keepwarm.core.model.SettingValues;
import dev.keepwarm.core.model.Settings;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Where values come from, and how hard it may be pressed.
 *
 * @param stamp changes with any of its settings
 */
public record OriginConfig(
    String name,
    Source source,
    SettingValues settings,
    boolean includeReaders,
    Team team,
    String stamp) {
  public Duration timeout() {
    return settings.get(Settings.LOAD_TIMEOUT);
  }

  public OriginLimits limits() {
    return new OriginLimits(
        name,
        settings.get(WorkerSettings.MAX_CONCURRENCY),
        settings.get(WorkerSettings.MAX_LOADS_PER_SECOND),
        includeReaders);
  }

  /** Whether both can be followed, and one could be the other's replica. */
  public boolean sharesFeedKind(OriginConfig other) {
    return source.hasChangeFeed() && Objects.equals(source.feedKind(), other.source.feedKind());
  }

  /** Where an origin is, in its kind's own settings. */
  public interface Source {
    OriginKind kind();

    /** Names its kind of log, if its tables can be followed directly. */
    default @Nullable String feedKind() {
      return null;
    }

    default boolean hasChangeFeed() {
      return feedKind() != null;
    }

    /** Reads a {@code versionQuery}; null unless it is a database. */
    default @Nullable Fetch versions(YamlNode query, KeyRules keys) {
      return null;
    }

    /** Reads how a cache asks it. */
    Fetch fetch(YamlNode cache, KeyRules keys);
  }
}
