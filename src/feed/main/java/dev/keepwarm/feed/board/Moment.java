package dev.keepwarm.feed.board;

/**
 * A point in a board's life. Whatever is read after it shows every change up to it.
 *
 * @param millis Redis's time, or a little less
 */
public record Moment(String board, long seq, long millis) {
  /** With one of another board, it is before them both. */
  public Moment orEarlier(Moment other) {
    return new Moment(
        board.equals(other.board) ? board : "",
        Math.min(seq, other.seq),
        Math.min(millis, other.millis));
  }
}
