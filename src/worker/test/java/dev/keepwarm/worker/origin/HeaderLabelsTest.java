package dev.keepwarm.worker.origin;

import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.keepwarm.internal.model.LoadedValue;
import dev.keepwarm.testing.ManualScheduler;
import dev.keepwarm.worker.config.CacheConfig;
import java.net.http.HttpHeaders;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HeaderLabelsTest {
  private static LoadedValue read(String ttlHeader, String headers) throws OriginException {
    Map<String, List<String>> all =
        Stream.of(headers.split(" & "))
            .map(line -> line.split(": ", 2))
            .collect(
                groupingBy(
                    line -> line[0], Collectors.mapping(line -> line[1], Collectors.toList())));
    return new HeaderLabels(
            new CacheConfig.Labels(ttlHeader, "Surrogate-Key"),
            HttpHeaders.of(all, (name, value) -> true),
            new ManualScheduler())
        .on(new byte[0]);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      Cache-Control | Cache-Control: public, max-age=60 | 60000
      cache-control | Cache-Control: Max-Age="60" & Age: 15 | 45000
      Cache-Control | Cache-Control: max-age=60 & Cache-Control: s-maxage=5 | 5000
      Cache-Control | Cache-Control: max-age=60 & Age: 61 | 0
      Cache-Control | Cache-Control: max-age=60, no-store | 0
      Cache-Control | Cache-Control: private, max-age=60 | 0
      Cache-Control | Cache-Control: no-cache="Set-Cookie, no-store", max-age=60 | 60000
      Cache-Control | Cache-Control: max-age=soon | 0
      Cache-Control | Cache-Control: public | -1
      Cache-Control | Expires: Sun, 06 Nov 1994 08:50:37 GMT & Date: Sun, 06 Nov 1994 08:49:37 GMT | 60000
      Expires       | Expires: 0 | 0
      X-TTL         | X-TTL: 1.5 | 1500
      X-TTL         | Age: 1 | -1
      """)
  void aTtlIsWhatASharedCacheWouldGive(String name, String headers, long ttlMs)
      throws OriginException {
    assertThat(read(name, headers).ttlMs()).isEqualTo(ttlMs);
  }

  @Test
  void aTtlThatIsNoNumberFailsTheKey() {
    assertThatThrownBy(() -> read("X-TTL", "X-TTL: 5m"))
        .hasMessageContaining("X-TTL is not a number of seconds");
  }

  @Test
  void tagsAreSeparatedBySpacesOrCommas() throws OriginException {
    assertThat(read(null, "Surrogate-Key: a  b:1 & Surrogate-Key: c, a").tags())
        .containsExactly("a", "b:1", "c");
  }
}
