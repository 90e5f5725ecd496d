package dev.keepwarm.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.spring.calls.CallRecord;
import java.util.List;
import java.util.Map;
import org.apache.commons.codec.digest.HmacAlgorithms;
import org.apache.commons.codec.digest.HmacUtils;
import org.junit.jupiter.api.Test;

class CallRecordTest {
  @Test
  void aRecordOfFormatVersionThreeOpensAndHasYetToBeProven() {
    String json = "{\"method\":\"m\",\"arguments\":[\"7\"],\"context\":{},\"values\":[\"ab\"]}";
    String stored =
        "1 " + new HmacUtils(HmacAlgorithms.HMAC_SHA_256, "secret").hmacHex("4:a::7" + json) + json;
    assertThat(CallRecord.read(stored.getBytes(UTF_8), "a::7", "secret"))
        .isEqualTo(
            new CallRecord(
                "m", List.of("7"), Map.of(), List.of(), List.of("ab"), CallRecord.Proof.NONE));
  }
}
