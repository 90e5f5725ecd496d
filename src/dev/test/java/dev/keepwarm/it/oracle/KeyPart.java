package dev.keepwarm.it.oracle;

import java.util.List;

/** A whole key, named {@code key}, or one part of a composite key. */
record KeyPart(String name, Kind kind) {
  String parameter() {
    return ":" + name;
  }

  /** The parameter as a value of its kind. */
  String typed(Dice dice) {
    if (dice.isMySql()) {
      List<String> casts =
          switch (kind.family) {
            case NUMBER -> List.of("cast(%s as decimal(30, 4))", "cast(%s as unsigned)");
            case TIME -> List.of("cast(%s as " + kind.cast + ")");
            case BYTES -> List.of("unhex(hex(%s))", "cast(%s as binary)");
            default -> List.of("cast(%s as char)", "concat(%s)");
          };
      return dice.chance(80) ? parameter() : dice.pick(casts).formatted(parameter());
    }
    if (kind.cast.equals("text") && dice.chance(60)) {
      return parameter();
    }
    return dice.oneOf("cast(%s as %s)", "%s::%s").formatted(parameter(), kind.cast);
  }
}
