package dev.keepwarm.worker.config;

/** Reads one kind of origin's settings. Each is found through {@link java.util.ServiceLoader}. */
public interface OriginKind {
  /** The setting of an origin under which this kind's own stand. */
  String name();

  Layout settings();

  /** What a cache may set only if its origin is of this kind. */
  Layout cacheSettings();

  OriginConfig.Source read(YamlNode settings);
}
