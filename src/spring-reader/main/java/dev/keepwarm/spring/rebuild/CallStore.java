package dev.keepwarm.spring.rebuild;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.core.load.VetoException;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.spring.calls.CallRecord;
import dev.keepwarm.spring.guard.KeyAccess;
import dev.keepwarm.spring.guard.Stored;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps each key's recorded call in a side key, and the latest in memory too, for when Redis has
 * lost them or is away.
 */
final class CallStore {
  private static final Logger log = LoggerFactory.getLogger(CallStore.class);
  private static final long MAX_REMEMBERED_BYTES = 8 << 20;

  private final String secret;
  private final Throttle warnings = new Throttle();
  private final Map<String, byte[]> remembered =
      Caffeine.newBuilder()
          .executor(Runnable::run)
          .maximumWeight(MAX_REMEMBERED_BYTES)
          .<String, byte[]>weigher((key, record) -> 100 + 2 * key.length() + record.length)
          .build()
          .asMap();

  CallStore(String secret) {
    this.secret = secret;
  }

  /** A record outlives its value, so that an evicted or expired key can be rebuilt. */
  void put(KeyAccess access, CallRecord call, Stored value) {
    byte[] record = call.write(access.redisKey(), secret);
    remembered.put(access.redisKey(), record);
    Duration own = value.ttl();
    long life =
        own == null || own.isZero()
            ? access.shelf().definition.lifetime().longest()
            : own.toMillis();
    Futures.detach(
        access
            .shelf()
            .warm
            .calls()
            .put(
                access.key(),
                record,
                2 * (life + access.shelf().definition.millis(Settings.READERS_RENEW_FOR)))
            .exceptionally(down -> null));
  }

  /** This instance's latest for the key. */
  @Nullable CallRecord remembered(KeyAccess access) {
    byte[] record = remembered.get(access.redisKey());
    return record == null ? null : CallRecord.read(record, access.redisKey(), secret);
  }

  /** Throws a {@link VetoException} if there is none that can be trusted. */
  CallRecord get(KeyAccess access) {
    byte[] noted =
        access
            .shelf()
            .warm
            .calls()
            .get(access.key(), CallRecord.MAX_BYTES)
            .exceptionally(down -> new byte[0])
            .join();
    byte[] record = noted.length > 0 ? noted : remembered.get(access.redisKey());
    if (record == null) {
      throw new VetoException("no call has been recorded for the key");
    }
    CallRecord call = CallRecord.read(record, access.redisKey(), secret);
    if (call == null) {
      throw refuse(access, "it is damaged, or was signed with another call-secret or namespace");
    }
    return call;
  }

  VetoException refuse(KeyAccess access, String reason) {
    if (warnings.allow(access.cache())) {
      log.warn(
          "Cache {} refuses a recorded call, and leaves its key to expire: {}",
          access.cache(),
          reason);
    }
    return new VetoException("the recorded call is refused: " + reason);
  }
}
