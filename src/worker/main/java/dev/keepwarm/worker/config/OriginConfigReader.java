package dev.keepwarm.worker.config;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Setting;
import dev.keepwarm.core.model.SettingValues;
import dev.keepwarm.core.model.Settings;
import java.util.List;
import java.util.ServiceLoader;

/** Reads one entry of {@code origins}. */
final class OriginConfigReader {
  private static final List<OriginKind> KINDS =
      ServiceLoader.load(OriginKind.class, OriginKind.class.getClassLoader()).stream()
          .map(ServiceLoader.Provider::get)
          .toList();

  private static final List<Setting<?>> LIMITS =
      List.of(
          WorkerSettings.MAX_CONCURRENCY,
          WorkerSettings.MAX_LOADS_PER_SECOND,
          WorkerSettings.PARTITIONS);

  static final Layout LAYOUT =
      KINDS.stream()
          .map(kind -> Layout.EMPTY.section(kind.name(), kind.settings()))
          .reduce(Layout.EMPTY, Layout::and)
          .setting("timeout", Settings.LOAD_TIMEOUT)
          .settings(LIMITS)
          .flag("includeReaders")
          .section(
              "breaker",
              Layout.EMPTY.settings(
                  List.of(WorkerSettings.BREAKER_FAILURES, WorkerSettings.BREAKER_DELAY)));

  /** What a cache may set with one kind of origin or another. */
  static final Layout OF_CACHE =
      KINDS.stream().map(OriginKind::cacheSettings).reduce(Layout.EMPTY, Layout::and);

  private OriginConfigReader() {}

  static OriginConfig read(String name, YamlNode origin, Team team) {
    List<String> names = KINDS.stream().map(OriginKind::name).toList();

    List<OriginKind> kinds =
        KINDS.stream().filter(kind -> origin.entries().containsKey(kind.name())).toList();
    if (kinds.size() != 1) {
      throw origin.mistake("expected exactly one of " + String.join(", ", names));
    }
    YamlNode breaker = origin.get("breaker");
    YamlNode details = origin.get(kinds.get(0).name());
    SettingValues settings = origin.read(LIMITS);
    settings = origin.get("timeout").addTo(settings, Settings.LOAD_TIMEOUT);
    settings = breaker.get("failures").addTo(settings, WorkerSettings.BREAKER_FAILURES);
    settings = breaker.get("delay").addTo(settings, WorkerSettings.BREAKER_DELAY);
    boolean includeReaders = origin.get("includeReaders").flag(false);
    return new OriginConfig(
        name,
        kinds.get(0).read(details),
        settings,
        includeReaders,
        team,
        Text.stamp(origin.stamp(), team.file()));
  }
}
