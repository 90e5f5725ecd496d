package dev.keepwarm.core.store;

import static org.assertj.core.api.Assertions.assertThat;

import io.lettuce.core.RedisException;
import io.lettuce.core.RedisReadOnlyException;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class RedisLinkTest {
  @Test
  void aBrokenConnectionsErrorNamesRedisOnceAndARefusalKeepsItsType() {
    RedisException named = RedisLink.namingRedis(new RedisException("Currently not connected"));
    assertThat(named).hasMessage("a command to Redis failed: Currently not connected");
    assertThat(RedisLink.namingRedis(named)).isSameAs(named);
    assertThat(RedisLink.namingRedis(new IOException("Connection reset")))
        .hasMessage("a command to Redis failed: Connection reset");
    RedisException refusal = new RedisReadOnlyException("READONLY");
    assertThat(RedisLink.namingRedis(refusal)).isSameAs(refusal);
  }
}
