package dev.keepwarm.feed.board;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.keepwarm.core.model.Stamp;
import dev.keepwarm.feed.index.Tokens;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a load read, judged by this process's mirror of the board. */
public final class BoardStamp implements Stamp {
  /** Stands for a relation's tokens where any change of it counts. */
  public static final String WHOLE = "*";

  /** How long a value lives that nothing proves, and how long a proof lasts. */
  public static final long UNPROVEN_MS = 3_000;

  private static final String VERSION = "1";

  /** It parts the fields, and no database allows it in a name. */
  private static final String BETWEEN = "\0";

  private static final int FIXED_FIELDS = 5;

  /**
   * As it is stored.
   *
   * @param since no change up to this sequence number touches the value
   * @param at when its load ended, on Redis's clock
   * @param doubt whether it may depend on more than these relations
   * @param reads for each relation, {@link #WHOLE} or its tokens end to end
   */
  public record Contents(
      String board, long since, long at, boolean doubt, Map<String, String> reads) {}

  private final Board board;
  private final Contents contents;
  private final boolean isPrivate;
  private volatile long since;

  private BoardStamp(Board board, Contents contents, boolean isPrivate) {
    this.board = board;
    this.contents = contents;
    this.isPrivate = isPrivate;
    since = contents.since();
  }

  public static BoardStamp of(
      Board board,
      Moment since,
      long at,
      boolean doubt,
      Map<String, String> reads,
      boolean isPrivate) {
    return new BoardStamp(
        board, new Contents(since.board(), since.seq(), at, doubt, reads), isPrivate);
  }

  /** Null unless it is one. */
  public static @Nullable BoardStamp read(Board board, byte[] bytes) {
    String[] fields = new String(bytes, UTF_8).split(BETWEEN, -1);
    if (fields.length < FIXED_FIELDS
        || (fields.length - FIXED_FIELDS) % 2 != 0
        || !fields[0].equals(VERSION)) {
      return null;
    }
    Map<String, String> reads = new HashMap<>(fields.length);
    for (int i = FIXED_FIELDS; i < fields.length; i += 2) {
      reads.put(fields[i], fields[i + 1]);
    }
    try {
      return new BoardStamp(
          board,
          new Contents(
              fields[1],
              Long.parseLong(fields[2]),
              Long.parseLong(fields[3]),
              !fields[4].equals("false"),
              reads),
          false);
    } catch (NumberFormatException e) {
      return null;
    }
  }

  /** Its {@code since} is the latest that it has been judged by. */
  public Contents contents() {
    return new Contents(contents.board(), since, contents.at(), contents.doubt(), contents.reads());
  }

  /** Those that it has for one relation. */
  public static List<String> tokensIn(String read) {
    return IntStream.range(0, read.length() / Tokens.LENGTH)
        .mapToObj(i -> read.substring(i * Tokens.LENGTH, (i + 1) * Tokens.LENGTH))
        .toList();
  }

  public boolean isOn(Board other) {
    return board.equals(other);
  }

  @Override
  public byte[] bytes() {
    return Stream.concat(
            Stream.of(VERSION, contents.board(), since, contents.at(), contents.doubt()),
            contents.reads().entrySet().stream()
                .flatMap(each -> Stream.of(each.getKey(), each.getValue())))
        .map(String::valueOf)
        .collect(joining(BETWEEN))
        .getBytes(UTF_8);
  }

  @Override
  public boolean isRefuted() {
    Mirror mirror = board.mirror();
    Mirror.Head head = mirror.head();
    if (contents.board().isEmpty()
        || !mirror.id.equals(contents.board())
        || (contents.at() <= board.unpostedAt()
            && head.provenAt() <= board.unpostedAt()
            && !contents.reads().isEmpty())) {
      return true;
    }
    long from = since;
    if (from >= head.seq()) {
      return false;
    }
    for (Map.Entry<String, String> each : contents.reads().entrySet()) {
      Mirror.Entry relation = mirror.of(each.getKey());
      if (relation.barred > from
          || (relation.changed > from && isTouched(each.getValue(), mirror, from))) {
        return true;
      }
    }
    since = head.seq();
    return false;
  }

  private static boolean isTouched(String tokens, Mirror mirror, long since) {
    if (tokens.equals(WHOLE)) {
      return true;
    }
    for (String token : tokensIn(tokens)) {
      if (mirror.lastChangeOf(token) > since) {
        return true;
      }
    }
    // Asked last, as the floor is raised before a token is forgotten.
    return mirror.head().floor() > since;
  }

  /** The proof is looked at first, so that the changes which it vouches for are there to see. */
  @Override
  public boolean holds() {
    boolean isYoung = contents.at() >= board.startedAt() && ageMs() < UNPROVEN_MS;
    return (isYoung || isProven() || (!contents.doubt() && contents.reads().isEmpty()))
        && !isRefuted();
  }

  @Override
  public boolean isRenewable() {
    return !contents.reads().isEmpty() && isProven() && !isRefuted();
  }

  private boolean isProven() {
    if (contents.doubt() || !board.isProven(UNPROVEN_MS)) {
      return false;
    }
    Mirror mirror = board.mirror();
    for (String relation : contents.reads().keySet()) {
      if (!mirror.of(relation).isFollowed()) {
        return false;
      }
    }
    return true;
  }

  @Override
  public boolean isFading() {
    Mirror.Head head = board.mirror().head();
    return head.floor() > 0 && contents.since() < (head.floor() + head.seq()) / 2;
  }

  @Override
  public boolean isPrivate() {
    return isPrivate;
  }

  @Override
  public long ageMs() {
    return board.millis() - contents.at();
  }
}
