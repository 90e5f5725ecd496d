package dev.keepwarm.feed.reads;

import java.util.List;

/** The equalities that must hold for an expression to be true. It may be false even so. */
sealed interface Condition {
  Condition NONE = new All(List.of());

  record Equal(Operand.Cell cell, Operand value) implements Condition {}

  record All(List<Condition> parts) implements Condition {}

  record Any(List<Condition> parts) implements Condition {}

  static Condition equal(Operand left, Operand right) {
    return new All(List.of(left.heldTo(right), right.heldTo(left)));
  }
}
