package dev.keepwarm.bench;

import static java.util.stream.Collectors.joining;

import dev.keepwarm.worker.status.Table;
import java.util.Iterator;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.stream.LongStream;

/** Plots waits against calls, as SVG. */
record Chart(Map<String, List<Chart.Point>> series) {
  record Point(String label, long calls, long waits) {}

  private static final List<String> COLOURS = List.of("#d9640a", "#2f7fd1", "#59636e");
  private static final long STEP = 20_000;

  /** A label to the left of a point needs this many pixels to clear the axis. */
  private static final int LABEL_ROOM = 250;

  /** Maps a range of round numbers that holds every point to pixels. */
  private record Axis(long min, long max, int from, int to) {
    static Axis of(LongSummaryStatistics values, int from, int to) {
      return new Axis(0, (values.getMax() / STEP + 1) * STEP, from, to);
    }

    long at(long value) {
      return from + (value - min) * (to - from) / (max - min);
    }

    LongStream ticks() {
      return LongStream.iterate(min, tick -> tick <= max, tick -> tick + STEP);
    }
  }

  String svg() {
    List<Point> all = series.values().stream().flatMap(List::stream).toList();
    Axis x = Axis.of(all.stream().mapToLong(Point::calls).summaryStatistics(), 70, 600);
    Axis y = Axis.of(all.stream().mapToLong(Point::waits).summaryStatistics(), 320, 40);
    StringBuilder svg =
        new StringBuilder(
            "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 780 370' font-family='sans-serif' font-size='12'>\n<rect width='780' height='370' fill='white'/>\n");
    svg.append(text(20, 22, "start", "black", "Repeat waits"))
        .append(text(335, 360, "middle", "black", "Origin calls"));
    y.ticks()
        .forEach(
            tick ->
                svg.append("<path d='M70 %dH600' stroke='#ddd'/>%n".formatted(y.at(tick)))
                    .append(
                        text(62, y.at(tick) + 4, "end", "#555", Table.decimal((double) tick, 0))));
    x.ticks()
        .forEach(
            tick ->
                svg.append(
                    text(x.at(tick), 338, "middle", "#555", Table.decimal((double) tick, 0))));
    Iterator<String> colours = COLOURS.iterator();
    series.forEach(
        (name, points) -> {
          String colour = colours.next();
          boolean below = colour.equals(COLOURS.get(0));
          svg.append(
              "<polyline points='%s' fill='none' stroke='%s' stroke-width='2'/>%n"
                  .formatted(
                      points.stream()
                          .map(point -> x.at(point.calls()) + "," + y.at(point.waits()))
                          .collect(joining(" ")),
                      colour));
          for (Point point : points) {
            long left = x.at(point.calls());
            long top = y.at(point.waits());
            String label = point.label().isEmpty() ? name : name + ", " + point.label();
            svg.append("<circle cx='%d' cy='%d' r='4' fill='%s'/>%n".formatted(left, top, colour))
                .append(
                    below && left > LABEL_ROOM
                        ? text(left - 10, top, "end", colour, label)
                        : text(left + 8, top + (below ? 12 : -6), "start", colour, label));
          }
        });
    return svg.append("</svg>\n").toString();
  }

  static String text(long x, long y, String anchor, String colour, String words) {
    return "<text x='%d' y='%d' text-anchor='%s' fill='%s'>%s</text>%n"
        .formatted(x, y, anchor, colour, words);
  }
}
