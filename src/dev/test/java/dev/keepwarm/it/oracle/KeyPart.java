package dev.keepwarm.it.oracle;

/** A whole key, named {@code key}, or one part of a composite key. */
record KeyPart(String name, Kind kind) {
  String parameter() {
    return ":" + name;
  }

  /** The parameter as a value of its kind. */
  String typed(Dice dice) {
    if (kind.cast.equals("text") && dice.chance(60)) {
      return parameter();
    }
    return dice.oneOf("cast(%s as %s)", "%s::%s").formatted(parameter(), kind.cast);
  }
}
