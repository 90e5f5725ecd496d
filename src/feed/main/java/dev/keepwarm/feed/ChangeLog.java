package dev.keepwarm.feed;

import dev.keepwarm.core.Text;
import dev.keepwarm.feed.index.RowChange;
import dev.keepwarm.feed.reads.Catalogue;
import dev.keepwarm.feed.reads.Table;
import java.sql.SQLException;
import java.util.Collection;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One reader's connections to a database: its changes, its catalogue and its positions. One thread
 * uses it, and any may {@link #abort} it.
 */
public interface ChangeLog extends AutoCloseable {
  interface Opener {
    ChangeLog open() throws SQLException;
  }

  /** Hears what the log says. A table is given by the id of one of its parts. */
  interface Listener {
    /** What follows belongs to this transaction, which may have been heard of before. */
    void onTransaction(long id);

    /** If not, that row need not be decoded. */
    boolean wants(long part);

    /** A change of it need give no other columns. */
    Set<String> columnsOf(long part);

    void onRow(long part, RowChange change);

    /** Any of its rows may have changed. */
    void onAllRows(long part);

    /** Any row of any table may have changed. */
    void onGap();

    void onHeartbeat(String content);

    void onCommit(long id, long position);

    void onRollback(long id);
  }

  /** A catalogue that keeps track of the definitions that it has given. */
  interface Definitions extends Catalogue {
    Version version();
  }

  /**
   * Digests of some definitions.
   *
   * @param meaning changes when results may have
   * @param history changes whenever one is altered, even if it is then altered back
   * @param storage changes when a table is rewritten
   * @param replacements how often this log has seen one replaced, where the database keeps no
   *     history
   */
  record Version(String meaning, String history, String storage, long replacements) {
    public Version(String meaning, String history, String storage) {
      this(meaning, history, storage, 0);
    }

    public static Version ofAll(Collection<Version> all) {
      return new Version(
          Text.stamp(all.stream().map(Version::meaning).toList()),
          Text.stamp(all.stream().map(Version::history).toList()),
          Text.stamp(all.stream().map(Version::storage).toList()),
          all.stream().mapToLong(Version::replacements).sum());
    }

    /** A rewrite that alters no column, as {@code VACUUM FULL} does, changes nothing. */
    public boolean altersResultsOf(Version before) {
      return !meaning.equals(before.meaning)
          || replacements != before.replacements
          || (!history.equals(before.history) && !storage.equals(before.storage));
    }
  }

  /**
   * Whether a table's changes come through this log.
   *
   * @param stamp changes if some may have been left out for a time
   * @param obstacle why some do not, with the remedy
   * @param needsRestart whether they are sure to come only through a log that is started later
   */
  record Delivery(String stamp, @Nullable String obstacle, boolean needsRestart) {}

  /** Whether the caches are loaded from this database or a replica of it. */
  boolean servesTheLoads();

  /** Names the server that the loads must reach, with the settings that affect their results. */
  String server();

  /** True at first, and then if any that {@link #definitions} gave may have changed. */
  boolean hasNewDefinitions() throws SQLException;

  /** For one cache, as the loads see them. */
  Definitions definitions();

  /**
   * Sees to it that these tables' changes are logged. It gives every commit from the position that
   * it returns.
   *
   * @param resumeAt where an earlier reader has got to, for a log that can go back; negative for
   *     none
   */
  long start(Collection<Table> tables, long resumeAt) throws SQLException;

  Delivery deliveryOf(Table table) throws SQLException;

  /** Passes on the next message, or returns false if none has come within this time. */
  boolean poll(Listener listener, int waitMs) throws SQLException;

  /** Sends a heartbeat behind every earlier commit. It throws if the log should be given up. */
  void beat(String content) throws SQLException;

  /** Whether a load would see these transactions, and all up to this position. */
  boolean isVisible(Collection<Long> transactions, long position) throws SQLException;

  /** Ends a call that is waiting. */
  void abort();

  /** Undoes what {@link #start} did in the database, as far as no other reader needs it. */
  void retire() throws SQLException;

  @Override
  void close() throws SQLException;
}
