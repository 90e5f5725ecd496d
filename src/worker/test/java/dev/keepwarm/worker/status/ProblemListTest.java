package dev.keepwarm.worker.status;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.worker.records.Problem;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ProblemListTest {
  private static final Map<String, String> ORIGINS =
      Map.of("a", "db", "b", "db", "c", "db", "db", "api");

  private static List<Problem> failing(String... caches) {
    return ProblemList.of(
        Stream.of(caches).map(cache -> Problem.Kind.FAILING.of(cache, "it fails")).toList(),
        ORIGINS);
  }

  @Test
  void threeCachesOfOneOriginAreOneProblemAndTwoAreTwo() {
    assertThat(failing("a", "b", "a", "db"))
        .map(Problem::caches)
        .containsExactly(List.of("a"), List.of("b"), List.of("db"));
    assertThat(failing("a", "b", "c", "db"))
        .map(Problem::caches)
        .containsExactlyInAnyOrder(List.of("a", "b", "c"), List.of("db"));
  }

  @Test
  void anOriginsProblemIsNotThatOfACacheWithItsName() {
    assertThat(ProblemList.of(List.of(Problem.Kind.ORIGIN.of("db", "it is down")), ORIGINS))
        .flatMap(Problem::caches)
        .containsExactly("a", "b", "c");
  }

  @Test
  void threeDifferentMistakesAreNotTheOrigins() {
    List<Problem> reports =
        Map.of("a", "no column x", "b", "no table y", "c", "syntax error").entrySet().stream()
            .map(
                each -> Problem.Kind.FAILING.of(each.getKey(), "Rebuilds fail: " + each.getValue()))
            .collect(toList());
    reports.add(Problem.Kind.ORIGIN.of("db", "it has not answered"));
    assertThat(ProblemList.of(reports, ORIGINS))
        .map(Problem::subject)
        .containsExactly("a", "b", "c");
  }

  @Test
  void anOutageOfRedisExplainsOnlyItsOwnCachesFailures() {
    List<Problem> reports =
        List.of(
            Problem.Kind.REDIS.of("depot", "it is away").affecting(List.of("a", "b")),
            Problem.Kind.FAILING.of("a", "it fails"),
            Problem.Kind.SHEDDING.of("b", "it sheds"),
            Problem.Kind.FAILING.of("c", "it fails"));
    assertThat(ProblemList.of(reports, ORIGINS))
        .map(Problem::subject)
        .containsExactly("depot", "c");
  }
}
