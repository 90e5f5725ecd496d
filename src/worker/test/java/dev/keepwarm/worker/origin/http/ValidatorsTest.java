package dev.keepwarm.worker.origin.http;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.worker.origin.LabelNames;
import java.net.http.HttpHeaders;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ValidatorsTest {
  private static final LabelNames LABELS = new LabelNames(null, "Surrogate-Key");

  private static HttpHeaders headers(String lines) {
    return HttpHeaders.of(
        Stream.of(("Date=Mon, 01 Mar 2027 12:00:00 GMT;" + lines).split(";", -1))
            .map(line -> line.split("=", 2))
            .collect(toMap(line -> line[0], line -> List.of(line[1]))),
        (name, value) -> true);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
"""
ETag="a" | Vary=Accept | true
ETag=W/"a" | ETag="a" | true
ETag="a" | ETag="b" | false
Last-Modified=Tue, 03 Mar 2020 12:00:00 GMT | Last-Modified=Tue, 03 Mar 2020 12:00:00 GMT | true
Last-Modified=Tue, 03 Mar 2020 12:00:00 GMT | Last-Modified=Mon, 02 Mar 2020 12:00:00 GMT | false
ETag="a";Surrogate-Key=x y | ETag="a" | true
ETag="a";Surrogate-Key=x y | Surrogate-Key=x y | true
ETag="a";Surrogate-Key=x y | Surrogate-Key=x z | false
""")
  void a304WhoseValidatorOrTagsDifferIsAChange(String loaded, String answer, boolean confirms) {
    assertThat(Validators.confirm(headers(answer), LABELS, Validators.of(headers(loaded), LABELS)))
        .isEqualTo(confirms);
  }
}
