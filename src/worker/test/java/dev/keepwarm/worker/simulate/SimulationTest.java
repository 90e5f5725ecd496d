package dev.keepwarm.worker.simulate;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.keepwarm.core.model.Lifetime;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SimulationTest {
  private static final Lifetime LIFETIME = new Lifetime(10_000, 0, 0, 0, 10_000);
  @TempDir Path folder;

  private Trace read(String text) throws IOException {
    return Trace.read(Files.writeString(folder.resolve("trace.csv"), text), null, null);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "0,a\n1500,b\n60000,a",
        "Reads of the shop\nExported on;2026-03-01\n\ntime,key\n0,a\n1500,b\n60000,a",
        "Reads, March,\n,\nWhen,Page\n0,a\n1500,b\n60000,a",
        """
        OK
        1800000000.000100 [0 127.0.0.1:5] "GET" "a"
        1800000001.000000 [0 lua] "GET" "c"
        1800000001.200000 [0 127.0.0.1:5] "SET" "c" "\\"GET\\""
        1800000001.500000 [0 [::1]:6] "get" "b"
        1800000060.000000 [0 unix:/run/redis] "MGET" "a"
        """,
        "\ufefftime,key\r\n\"0\",\"a\"\r\n1500, b \r\n,\r\n\"60,000\",a\r\n\r\n",
        "sep=;\nTime (s);Key;\n0;a;\n1,5;b;\n60;a;",
        "key\toffset_ms\nb\t1500\na\t60000\na\t0",
        "1800000000,a\n1800000001.5,b\n1800000060,a",
        "time,key\n2026-03-01T12:00:00Z,a\n2026-03-01 13:00:01.500+01:00,b\n2026-03-01 12:01,a"
      })
  void everySpellingOfATraceReadsTheSame(String text) throws IOException {
    assertThat(read(text).reads())
        .containsOnlyKeys("a", "b")
        .containsEntry("a", new long[] {0, 60_000})
        .containsEntry("b", new long[] {1_500});
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      0,a\\n1.5,b | :2: an offset with a fraction
      0,a\\n1.8E+12,b | :2: "1.8E+12" has lost digits
      01/02/2026 10:00,a | :1: expected an offset
      0,a\\n5 | :2: expected a time and a key
      0,a\\n5,b,c | :2: more than 2 columns
      time,key | no reads
      0,a\\n#REF!,b | :2: expected an offset
      """)
  void anAmbiguousTraceIsRefusedWithItsLine(String text, String message) {
    assertThatThrownBy(() -> read(text.replace("\\n", "\n"))).hasMessageContaining(message);
  }

  @Test
  void aSteadyKeyWaitsEveryTtlWithALockAndNeverWithThePlanner() throws IOException {
    Trace trace =
        read(IntStream.range(0, 1_000).mapToObj(i -> i * 1_000 + ",k").collect(joining("\n")));
    assertThat(Simulation.run(trace, LIFETIME, 100, null, Simulation.Batching.NONE))
        .isEqualTo(new Simulation.Result(null, 90, 91, 91));
    Simulation.Result planned = Simulation.run(trace, LIFETIME, 100, 1.0, Simulation.Batching.NONE);
    assertThat(planned.repeatWaits()).isZero();
    assertThat(planned.loads()).isBetween(100L, 112L);
  }

  @Test
  void anAccessLogsSuccessfulGetsAreReadsOfThePatternsGroup() throws IOException {
    Path log =
        Files.writeString(
            folder.resolve("access.log"),
            """
        192.0.2.1 - - [01/Mar/2026:12:00:00 +0000] "GET /products/7?utm=x HTTP/1.1" 200 512 "-" "a \\"browser\\""
        192.0.2.1 - ann [01/Mar/2026:13:01:00 +0100] "GET /products/7 HTTP/2.0" 304 -
        192.0.2.1 - - [01/Mar/2026:12:02:00 +0000] "POST /products/7 HTTP/1.1" 200 5 "-" "-"
        192.0.2.1 - - [01/Mar/2026:12:02:00 +0000] "GET /products/8 HTTP/1.1" 404 5 "-" "-"
        192.0.2.1 - - [01/Mar/2026:12:02:00 +0000] "GET /logo.png HTTP/1.1" 200 5 "-" "-"
        192.0.2.1 - - [01/Mar/20""");
    Trace trace = Trace.read(log, null, Pattern.compile("^/products/(\\d+)"));
    assertThat(trace.reads()).containsOnlyKeys("7");
    assertThat(trace.spanMs()).isBetween(59_000L, 61_000L);
    assertThat(trace.remarks()).hasSize(2).allMatch(remark -> remark.endsWith(": 1"));
  }

  @Test
  void renewalLoadsOnlyWhatHasChangedOrHasLapsed() throws IOException {
    Trace trace =
        read(IntStream.range(0, 1_000).mapToObj(i -> i * 50_000 + ",k").collect(joining("\n")));
    assertThat(Simulation.renewed(trace, LIFETIME, 100, new Simulation.Renewal(60_000, 0)))
        .as("an audit in each of 4,995 TTLs, and a load at every second read, past renewFor")
        .isEqualTo(new Simulation.Result(1.0, 0, 4_995 + 500, 4_995 + 500));
    assertThat(
            Simulation.renewed(trace, LIFETIME, 100, new Simulation.Renewal(20_000, 0))
                .repeatWaits())
        .isEqualTo(999);
    assertThat(
            Simulation.renewed(trace, LIFETIME, 100, new Simulation.Renewal(60_000, 0.1))
                .repeatWaits())
        .as("1 - exp(-0.5) of the gaps hold a change")
        .isBetween(350L, 440L);
  }

  @Test
  void cacheAsideLoadsForEveryReadThatWaits() throws IOException {
    Trace trace = read("0,k\n50,k\n5000,k\n11000,k\n11050,k\n11099,k\n11100,k");
    assertThat(Simulation.cacheAside(trace, LIFETIME, 100))
        .isEqualTo(new Simulation.Result(null, 3, 5, 5));
  }

  @Test
  void inBatchesALongTailWaitsLessWithFewerCalls() throws IOException {
    Trace trace =
        read(
            IntStream.range(0, 10_000)
                .mapToObj(i -> i * 100 + "," + i % 500)
                .collect(joining("\n")));
    List<Simulation.Result> results =
        Stream.of(null, 1.0, 0.1)
            .map(
                least ->
                    Simulation.run(
                        trace, LIFETIME, 100, least, new Simulation.Batching(100, 1_000, 1)))
            .toList();
    assertThat(results.subList(0, 2))
        .allMatch(result -> result.repeatWaits() == 9_500 && result.calls() == 10_000);
    Simulation.Result tail = results.get(2);
    assertThat(tail.repeatWaits()).isLessThanOrEqualTo(1_000);
    assertThat(tail.calls() - tail.repeatWaits() - 500)
        .as("about a batch a second, once keys are in demand")
        .isBetween(750L, 1_000L);
    assertThat(Advice.of(results, true, LIFETIME, trace.spanMs()).choice())
        .as("it loads each key five times for each read")
        .isEqualTo(results.get(0));
    assertThat(
            Advice.of(
                    List.of(results.get(0), new Simulation.Result(0.1, 3_000, 30_000, 5_000)),
                    true,
                    LIFETIME,
                    trace.spanMs())
                .reason())
        .contains("0.32 of a lock's repeat waits, for 0.50 of its calls and 3.00");
  }
}
