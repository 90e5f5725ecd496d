package dev.keepwarm.feed.reads;

/** A statement's structure is not known for sure, so nothing that was found in it counts. */
public final class NotUnderstoodException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public NotUnderstoodException(String what) {
    super(what, null, false, false);
  }

  String reason() {
    return "its query has " + getMessage() + ", which is not understood";
  }
}
