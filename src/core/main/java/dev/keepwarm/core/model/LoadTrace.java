package dev.keepwarm.core.model;

/** Gathers what one load reads. Each reason is a whole clause. Any thread may call it. */
public interface LoadTrace {
  /** The load has used a value with this stamp. */
  void add(Stamp other);

  /** The result may depend on more than can be followed, so it lives for seconds. */
  void doubt(String why);

  /** The result must not be stored, nor given to another caller. */
  void spoil(String why);

  Stamp end();
}
