package dev.keepwarm.feed.reads;

import java.util.List;

/** What a name in a {@code from} clause means. */
public sealed interface Relation permits Table, Relation.View, Relation.Opaque {
  record View(String definition, List<String> columns) implements Relation {}

  /** It has no changes to follow. {@code why} is a whole clause. */
  record Opaque(String why) implements Relation {}
}
