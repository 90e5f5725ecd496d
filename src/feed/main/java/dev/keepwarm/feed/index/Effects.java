package dev.keepwarm.feed.index;

import java.util.LinkedHashSet;
import java.util.Set;

/**
 * What some changes of one table invalidate in one cache. Past a limit it gives up their names, and
 * stands for a change of the whole table.
 */
public final class Effects {
  /** So many keys, tags and tokens are a flood. */
  public static final int FLOOD = 10_000;

  /** How a cache is to be cleared, from the least to the most. */
  public enum Clearing {
    NONE,
    /** Only the values that are listed under {@link Tokens#ANY_CHANGE}. */
    UNTRACKED,
    /** Its values get a few more seconds, in which the hot ones are loaded again. */
    GENTLY,
    AT_ONCE;

    public Clearing or(Clearing other) {
      return compareTo(other) < 0 ? other : this;
    }
  }

  public final TableRule rule;
  public final Set<String> keys = new LinkedHashSet<>();
  public final Set<String> tags = new LinkedHashSet<>();
  public final Set<String> tokens = new LinkedHashSet<>();

  /** Of the cache itself, and of those that its tags reach. */
  private Clearing own = Clearing.NONE;

  private Clearing tagged = Clearing.NONE;
  private boolean whole;

  public Effects(TableRule rule) {
    this.rule = rule;
  }

  public Clearing own() {
    return own;
  }

  public Clearing tagged() {
    return tagged;
  }

  /** If so, further changes add nothing. */
  public boolean isWhole() {
    return whole;
  }

  public void clearOwn(Clearing how) {
    own = own.or(how);
  }

  /** The cache itself is seen to. */
  public void forgetOwn() {
    own = Clearing.NONE;
  }

  /** Any row may have changed. */
  public void addAllRows(Clearing how) {
    whole = true;
    keys.clear();
    tokens.clear();
    tags.clear();
    tags.addAll(rule.fixedTags());
    own = own.or(rule.reachesKeys() ? how : Clearing.NONE);
    tagged = tagged.or(rule.hasRowTags() ? how : Clearing.NONE);
  }

  public void add(RowChange change) {
    if (!whole) {
      rule.apply(change, this);
      giveWay();
    }
  }

  /** The other's clearings are not taken on, as they are paced by themselves. */
  public void addNames(Effects other) {
    keys.addAll(other.keys);
    tags.addAll(other.tags);
    tokens.addAll(other.tokens);
    giveWay();
  }

  public void addAll(Effects other) {
    own = own.or(other.own);
    tagged = tagged.or(other.tagged);
    if (!whole) {
      whole = other.whole;
      addNames(other);
    }
  }

  public boolean hasNames() {
    return !(keys.isEmpty() && tags.isEmpty() && tokens.isEmpty());
  }

  private void giveWay() {
    if (Math.max(keys.size(), Math.max(tags.size(), tokens.size())) > FLOOD) {
      addAllRows(Clearing.GENTLY);
    }
  }
}
