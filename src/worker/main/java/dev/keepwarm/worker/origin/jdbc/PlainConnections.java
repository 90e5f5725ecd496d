package dev.keepwarm.worker.origin.jdbc;

import dev.keepwarm.core.Text;
import dev.keepwarm.worker.config.YamlNode;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;

/** The URLs and driver properties that are known to load no class and to read no file. */
final class PlainConnections {
  private static final Pattern URL =
      Pattern.compile(
          "jdbc:(?:postgresql|(?:mysql|mariadb)(?::(?:sequential|replication|loadbalance))?)://[\\w.:,\\[\\]-]*+(?:/[\\w.$-]*+)?(?:\\?(.*))?");

  private static final Pattern PROPERTY =
      Pattern.compile(
          "user|password|ssl|sslmode|sslMode|sslNegotiation|useSSL|useSsl|requireSSL|allowPublicKeyRetrieval|channelBinding"
              + "|ApplicationName|currentSchema|options|sessionVariables|targetServerType|loadBalanceHosts|hostRecheckSeconds"
              + "|connectTimeout|loginTimeout|socketTimeout|tcpKeepAlive|readOnly|readOnlyMode|stringtype|prepareThreshold|preferQueryMode"
              + "|characterEncoding|useUnicode|connectionCollation|connectionTimeZone|serverTimezone|timezone|tinyInt1isBit"
              + "|zeroDateTimeBehavior|useServerPrepStmts|useCompression|defaultRowFetchSize|defaultFetchSize");

  private PlainConnections() {}

  /** Refuses whatever else a team's file gives. */
  static void require(YamlNode jdbc, String url) {
    Matcher parts = URL.matcher(url);
    if (!parts.matches()) {
      jdbc.get("url").requireTrust("a URL other than a plain one of PostgreSQL, MySQL or MariaDB");
    } else if (parts.group(1) != null) {
      Stream.of(parts.group(1).split("&", -1))
          .filter(pair -> !pair.isEmpty())
          .forEach(pair -> require(StringUtils.substringBefore(pair, '='), jdbc.get("url")));
    }
    jdbc.get("properties").entries().forEach(PlainConnections::require);
  }

  private static void require(String property, YamlNode place) {
    if (!PROPERTY.matcher(property).matches()) {
      place.requireTrust(
          "the driver property "
              + Text.quote(property)
              + ", which could load a class or read a file");
    }
  }
}
