package dev.keepwarm.worker.origin.jdbc;

import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.KeyRules;
import dev.keepwarm.worker.config.Fetch;
import dev.keepwarm.worker.config.OriginConfig;
import dev.keepwarm.worker.config.OriginKind;
import dev.keepwarm.worker.config.Secret;
import dev.keepwarm.worker.config.YamlNode;
import dev.keepwarm.worker.origin.Origin;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A database, and how to log in. */
record JdbcSource(
    String url, Map<String, String> properties, @Nullable Secret password, String timeZone)
    implements Origin.Opener {
  SqlDialect dialect() {
    return SqlDialect.of(url);
  }

  @Override
  public @Nullable String feedKind() {
    return dialect() == SqlDialect.OTHER ? null : dialect().name();
  }

  @Override
  public Fetch versions(YamlNode query, KeyRules keys) {
    return SqlFetch.ofVersions(query, keys, dialect());
  }

  @Override
  public OriginKind kind() {
    return new JdbcKind();
  }

  @Override
  public Origin open(OriginConfig config, Map<String, Origin.Fetcher> supplied, Clock clock) {
    return new JdbcOrigin(config, this, clock);
  }

  @Override
  public Fetch fetch(YamlNode cache, KeyRules keys) {
    return SqlFetch.read(cache, keys, dialect());
  }

  /** Its settings may hold a secret. */
  @Override
  public String toString() {
    return kind().name();
  }
}
