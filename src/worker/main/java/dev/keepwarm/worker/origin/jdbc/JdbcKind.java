package dev.keepwarm.worker.origin.jdbc;

import dev.keepwarm.core.Text;
import dev.keepwarm.worker.config.Layout;
import dev.keepwarm.worker.config.OriginConfig;
import dev.keepwarm.worker.config.OriginKind;
import dev.keepwarm.worker.config.Secret;
import dev.keepwarm.worker.config.YamlNode;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.ZoneId;
import java.util.Map;

/** Reads {@code jdbc}. */
public final class JdbcKind implements OriginKind {
  @Override
  public String name() {
    return "jdbc";
  }

  @Override
  public Layout settings() {
    return Layout.EMPTY
        .text("url", "user", "timeZone")
        .secret("password")
        .map("properties")
        .required("url");
  }

  @Override
  public Layout cacheSettings() {
    return Layout.EMPTY
        .text("query", "batchQuery")
        .choice("result", SqlFetch.Shape.class)
        .map("ttlFrom", "tagsFrom");
  }

  @Override
  public OriginConfig.Source read(YamlNode jdbc) {

    String url =
        jdbc.get("url")
            .as(
                text -> {
                  if (!text.strip().startsWith("jdbc:")) {
                    throw new IllegalArgumentException(
                        "expected a JDBC URL such as jdbc:postgresql://host/database");
                  }
                  return withDriver(text.strip());
                });
    PlainConnections.require(jdbc, url);
    Map<String, String> properties = jdbc.get("properties").texts();
    if (jdbc.get("user").isSet()) {
      properties.put("user", jdbc.get("user").text());
    }
    YamlNode zone = jdbc.get("timeZone");
    if (zone.isSet()
        && SqlDialect.of(url) != SqlDialect.POSTGRESQL
        && !jdbc.get("url").hasUnsetVariable()) {
      throw zone.mistake("applies only to PostgreSQL; other databases keep their server's zone");
    }
    return new JdbcSource(
        url,
        properties,
        Secret.ofOrNull(jdbc.get("password")),
        zone.isSet() && !zone.hasUnsetVariable() ? zone.as(JdbcKind::zone) : "UTC");
  }

  /** PostgreSQL reads an offset with the opposite sign, so only names are taken. */
  private static String zone(String typed) {
    return ZoneId.getAvailableZoneIds().stream()
        .filter(typed.strip()::equalsIgnoreCase)
        .findAny()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "expected a zone's name, such as UTC or Europe/Paris, but found "
                        + Text.quote(typed)));
  }

  /** MariaDB's driver serves MySQL, unless MySQL's own is there. */
  private static String withDriver(String url) {
    try {
      DriverManager.getDriver(url);
      return url;
    } catch (SQLException none) {
      return url.replaceFirst("^jdbc:mysql:", "jdbc:mariadb:");
    }
  }
}
