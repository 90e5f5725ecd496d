package dev.keepwarm.spring.actuator;

import dev.keepwarm.core.model.Settings;
import dev.keepwarm.feed.TableReport;
import dev.keepwarm.feed.jdbc.FollowedDatabase;
import dev.keepwarm.feed.reads.Rung;
import dev.keepwarm.spring.calls.CachedMethod;
import dev.keepwarm.spring.guard.Shelf;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How closely one method is followed, going by its loads in this instance.
 *
 * @param rung the lowest of its tables'; null if it has run no statement, or has not been loaded
 * @param note what the other fields do not show
 */
public record Followed(
    @Nullable String rung, List<Read> tables, boolean renewed, @Nullable String note) {
  /** {@code why} says why it is on no higher rung. */
  public record Read(String table, String rung, @Nullable String why) {}

  static @Nullable Followed of(
      CachedMethod method,
      List<Shelf> shelves,
      boolean isRebuilt,
      @Nullable FollowedDatabase database) {
    if (database == null || !shelves.get(0).isFollowed()) {
      return null;
    }
    Optional<List<TableReport>> loaded =
        shelves.stream()
            .flatMap(shelf -> shelf.reads.entrySet().stream())
            .filter(
                each ->
                    method.isCalledAs(each.getKey())
                        && each.getKey().getDeclaringClass().isAssignableFrom(method.beanType()))
            .map(Map.Entry::getValue)
            .reduce(TableReport::latest);
    List<TableReport> tables = loaded.orElse(List.of()).stream().map(database::now).toList();
    Rung lowest =
        tables.stream().map(TableReport::rung).max(Comparator.naturalOrder()).orElse(null);
    String note =
        loaded.isEmpty()
            ? "this instance has yet to load it"
            : lowest == null
                ? "it ran no statement, so its values live for their TTL and are not renewed"
                : lowest == Rung.UNKNOWN
                    ? "its values live for seconds"
                    : shelves.stream()
                        .flatMap(shelf -> Stream.ofNullable(shelf.warm.renewalObstacle()))
                        .findFirst()
                        .map(why -> "not renewed, as " + why)
                        .orElse(null);
    return new Followed(
        lowest == null ? null : lowest.label(),
        tables.stream()
            .map(each -> new Read(each.name(), each.rung().label(), each.why()))
            .toList(),
        note == null
            && isRebuilt
            && !shelves.get(0).definition.get(Settings.READERS_RENEW_FOR).isZero(),
        note);
  }
}
