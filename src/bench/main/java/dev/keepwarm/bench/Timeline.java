package dev.keepwarm.bench;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Map;
import java.util.function.IntToLongFunction;
import java.util.function.LongUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Plots counts for each second, as SVG. The seconds count from {@code first}. */
record Timeline(String title, int first, Map<String, long[]> series) {
  private static final List<String> COLOURS =
      List.of("#59636e", "#8250df", "#2f7fd1", "#d9640a", "#1a7f37", "#cf222e");

  String svg() {
    long top =
        (series.values().stream().flatMapToLong(LongStream::of).max().orElse(0) / 50 + 1) * 50;
    int seconds = series.values().iterator().next().length;
    IntToLongFunction x = second -> 60 + 540L * second / seconds;
    LongUnaryOperator y = count -> 260 - 220 * count / top;
    StringBuilder svg =
        new StringBuilder(
            "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 780 310' font-family='sans-serif' font-size='12'>\n<rect width='780' height='310' fill='white'/>\n");
    svg.append(Chart.text(20, 22, "start", "black", title))
        .append(Chart.text(330, 300, "middle", "black", "Seconds"));
    for (long tick = 0; tick <= top; tick += 50) {
      svg.append("<path d='M60 %dH600' stroke='#ddd'/>%n".formatted(y.applyAsLong(tick)))
          .append(Chart.text(52, y.applyAsLong(tick) + 4, "end", "#555", Long.toString(tick)));
    }
    for (int second = 0; second <= seconds; second += 10) {
      svg.append(
          Chart.text(
              x.applyAsLong(second), 278, "middle", "#555", Integer.toString(first + second)));
    }
    int line = 0;
    for (Map.Entry<String, long[]> each : series.entrySet()) {
      String colour = COLOURS.get(line);
      svg.append(
              "<polyline points='%s' fill='none' stroke='%s' stroke-width='2'/>%n"
                  .formatted(
                      IntStream.range(0, seconds)
                          .mapToObj(
                              second ->
                                  x.applyAsLong(second)
                                      + ","
                                      + y.applyAsLong(each.getValue()[second]))
                          .collect(joining(" ")),
                      colour))
          .append(Chart.text(615, 50 + 20L * line++, "start", colour, each.getKey()));
    }
    return svg.append("</svg>\n").toString();
  }
}
