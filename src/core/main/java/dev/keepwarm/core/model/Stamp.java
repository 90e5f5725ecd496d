package dev.keepwarm.core.model;

/** What one load read, and as of when. Any thread may ask. */
public interface Stamp {
  /** It says that the value was right up to the latest change that it has been judged by. */
  byte[] bytes();

  /** Whether something that the load read may have changed, as far as this process has heard. */
  boolean isRefuted();

  /** Whether the value may be served: it is not refuted, and a change would have been heard of. */
  boolean holds();

  /** Whether it holds, and the feed covers all that the load read, which is at least a table. */
  boolean isRenewable();

  /** Whether the changes that it is judged by are being forgotten, so it is to be stored again. */
  boolean isFading();

  /** Whether the load saw an old snapshot or uncommitted rows, which only its own caller may. */
  boolean isPrivate();

  long ageMs();
}
