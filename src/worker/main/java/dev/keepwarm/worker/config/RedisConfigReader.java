package dev.keepwarm.worker.config;

import dev.keepwarm.core.model.SettingValues;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.core.store.RedisClients;
import io.lettuce.core.RedisCredentials;
import io.lettuce.core.RedisCredentialsProvider;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SslOptions;
import java.io.File;
import java.time.Duration;
import java.util.List;

/** Reads the {@code redis} section, or one entry of {@code redisServers}. */
final class RedisConfigReader {
  static final Layout LAYOUT =
      Layout.EMPTY
          .list("url")
          .flag("cluster", "hashTags")
          .text("user", "sentinelUser", "caFile", "certFile", "keyFile")
          .secret("password")
          .secret("sentinelPassword")
          .setting("timeout", Settings.REDIS_TIMEOUT)
          .required("url");

  private RedisConfigReader() {}

  static RedisConfig read(String name, YamlNode redis) {

    SettingValues defaults =
        SettingValues.DEFAULTS.with(
            Settings.REDIS_TIMEOUT,
            SettingValues.DEFAULTS.get(Settings.REDIS_TIMEOUT).multipliedBy(2));
    Duration timeout =
        redis.get("timeout").addTo(defaults, Settings.REDIS_TIMEOUT).get(Settings.REDIS_TIMEOUT);
    boolean cluster = redis.get("cluster").flag(false);
    if (cluster && !redis.get("hashTags").flag(true)) {
      throw redis.get("hashTags").mistake("cannot be off with cluster: true");
    }
    List<RedisURI> addresses =
        redis.get("url").requiredItems().stream()
            .map(url -> url.as(text -> RedisClients.parse(text.strip())))
            .toList();
    if (addresses.size() > 1 && !cluster) {
      throw redis.get("url").mistake("several URLs need cluster: true");
    }
    if (addresses.stream()
            .map(uri -> List.of(uri.isSsl(), uri.isStartTls(), uri.isVerifyPeer()))
            .distinct()
            .count()
        > 1) {
      throw redis.get("url").mistake("expected the same TLS settings in every URL");
    }
    for (RedisURI address : addresses) {
      authenticate(address, redis.get("user"), redis.get("password"));
      address
          .getSentinels()
          .forEach(
              sentinel ->
                  authenticate(sentinel, redis.get("sentinelUser"), redis.get("sentinelPassword")));
    }
    SslOptions.Builder tls = SslOptions.builder();
    if (redis.get("caFile").isSet()) {
      File ca = tlsFile(redis.get("caFile"), addresses);
      tls = redis.isOffline() || redis.hasMistakes() ? tls : tls.trustManager(ca);
    }
    if (redis.get("certFile").isSet() || redis.get("keyFile").isSet()) {
      File certificate = tlsFile(redis.get("certFile"), addresses);
      File key = tlsFile(redis.get("keyFile"), addresses);
      tls = redis.isOffline() || redis.hasMistakes() ? tls : tls.keyManager(certificate, key, null);
    }
    SslOptions options = tls.build();

    return new RedisConfig(
        name,
        addresses,
        cluster,
        redis.get("hashTags").flag(cluster),
        () -> RedisClients.create(addresses, cluster, options),
        (host, port) ->
            RedisClients.create(
                List.of(at(addresses.get(0), host, port)), false, options, addresses),
        timeout,
        redis.stamp());
  }

  private static RedisURI at(RedisURI master, String host, int port) {
    return RedisURI.Builder.redis(host, port)
        .withAuthentication(master)
        .withSsl(master)
        .withDatabase(master.getDatabase())
        .build();
  }

  private static void authenticate(RedisURI address, YamlNode user, YamlNode password) {
    if (!user.isSet() && (!password.isSet() || "".equals(Secret.of(password).text()))) {
      return;
    }
    // Lettuce asks at each connect, so a file's new password is used from the next one.
    Secret secret = Secret.of(password);
    String name = user.textOrNull();
    address.setCredentialsProvider(
        RedisCredentialsProvider.from(() -> RedisCredentials.just(name, secret.get())));
  }

  private static File tlsFile(YamlNode setting, List<RedisURI> addresses) {

    if (!setting.isOffline() && !addresses.stream().allMatch(RedisURI::isSsl)) {
      throw setting.mistake("needs a rediss:// or rediss-sentinel:// URL");
    }
    return setting.file().toFile();
  }
}
