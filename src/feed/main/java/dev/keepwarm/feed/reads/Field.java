package dev.keepwarm.feed.reads;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A column that a name can refer to.
 *
 * @param table what qualifies it, if anything
 * @param name null if it is not known
 */
record Field(@Nullable String table, @Nullable String name, Operand operand, Reach reach) {
  enum Reach {
    PLAIN,
    /** A join has merged it with another, so only a qualified name means it. */
    QUALIFIED,
    /** It stands for any number of columns. */
    MANY
  }

  static final Field MANY = new Field(null, null, Operand.UNKNOWN, Reach.MANY);

  static Field of(@Nullable String name, Operand operand) {
    return new Field(null, name, operand, Reach.PLAIN);
  }

  Field in(@Nullable String other) {
    return new Field(other, name, operand, reach);
  }

  Field with(Operand other) {
    return new Field(table, name, other, reach);
  }

  Field reached(Reach other) {
    return new Field(table, name, operand, other);
  }

  /** Gives the first of them these names. */
  static List<Field> renamed(List<Field> fields, List<String> names) {
    List<Field> all = new ArrayList<>();
    boolean counted = names.isEmpty() || areCounted(fields);
    for (int i = 0; i < names.size(); i++) {
      all.add(
          of(names.get(i), counted && i < fields.size() ? fields.get(i).operand : Operand.UNKNOWN));
    }
    all.addAll(counted ? fields.stream().skip(names.size()).toList() : List.of(MANY));
    return all;
  }

  /** Whether the position of each is known. */
  static boolean areCounted(List<Field> fields) {
    return fields.stream().noneMatch(field -> field.reach == Reach.MANY);
  }
}
