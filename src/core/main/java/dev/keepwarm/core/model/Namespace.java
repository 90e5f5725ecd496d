package dev.keepwarm.core.model;

import java.time.LocalDate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The names of one deployment's topics, consumer groups and shared Redis keys. */
public record Namespace(String name) {
  public static final Namespace DEFAULT = new Namespace("keepwarm");

  private static final Pattern OWN_KEYS =
      Pattern.compile(
          "(?s)versions|caches|readers|holds|proofs|audits|workers|single:(lease|log)|(version|feed):[0-9a-f]{12}|totals:\\d{4}-\\d\\d-\\d\\d"
              + "|(origin|marks|canary|probe|hidden|reads|board|evictions|spellings|tag|tag-(aside|ends|roll|log)):\\{.*|(own|stamp|service):.+");

  public Namespace {
    Limits.checkName("namespace", name);
  }

  public String accessEvents() {
    return name + ".access-events";
  }

  public String rebuildRequests(String origin) {
    return name + ".rebuild-requests." + origin;
  }

  public String rebuildResults() {
    return name + ".rebuild-results";
  }

  public String invalidations() {
    return name + ".invalidations";
  }

  /** The group that applies invalidations, or repeats them after a delay. */
  public String invalidatorGroup(long delayMs) {
    return name + ".invalidator" + (delayMs == 0 ? "" : ".after-" + delayMs + "ms");
  }

  public String deadLetters() {
    return name + ".dead-letters";
  }

  public String plannerGroup() {
    return name + ".planner";
  }

  /** The group of the origins that have none of their own. */
  public String sharedRebuilderGroup() {
    return name + ".rebuilders";
  }

  /** The Redis hash in which each worker names the version of its configuration. */
  public String versionsKey() {
    return name + ":versions";
  }

  /** The Redis hash that says what is in one such version. */
  public String versionKey(String version) {
    return name + ":version:" + version;
  }

  public String rebuilderGroup(String origin) {
    return name + ".rebuilder." + origin;
  }

  /** The Redis hash in which workers publish each cache's settings. */
  public String settingsKey() {
    return name + ":caches";
  }

  /** One of the Redis keys behind an origin's limits. They share a Cluster slot. */
  public String originKey(String origin, String part) {
    return name + ":origin:{" + origin + "}:" + part;
  }

  /** The Redis key whose loss shows that the node with this hash tag has lost its data. */
  public String canaryKey(String hashTag) {
    return name + ":canary:{" + hashTag + "}";
  }

  /** The Redis key that names the worker which sweeps a master. */
  public String sweepKey(String master) {
    return name + ":sweep:" + master;
  }

  /** Whether a string in Redis is one of the fleet's own. */
  public boolean owns(String redisKey) {
    return redisKey.startsWith(name + ":")
        && redisKey
            .substring(name.length())
            .matches("(?s):(canary|sweep|origin|probe|own|hidden|service|stamp|board|single):.*");
  }

  /** A Redis key that is written only to see whether the node with this hash tag takes writes. */
  public String probeKey(String hashTag) {
    return name + ":probe:{" + hashTag + "}";
  }

  /** The Redis hash of each worker's totals for one day. */
  public String totalsKey(LocalDate day) {
    return name + ":totals:" + day;
  }

  /**
   * The Redis key that marks a value as the fleet's. On Cluster the value's name must have a hash
   * tag.
   */
  public String ownKey(String redisKey) {
    return name + ":own:" + redisKey;
  }

  /** The Redis key of a value's stamp. On Cluster the value's name must have a hash tag. */
  public String stampKey(String redisKey) {
    return name + ":stamp:" + redisKey;
  }

  /** The start of the Redis keys that say what has changed in one application's database. */
  public String boardPrefix(String hashTag) {
    return name + ":board:{" + hashTag + "}:";
  }

  /** The Redis key that holds a value while a probe hides it. */
  public String hiddenKey(String hashTagged) {
    return name + ":hidden:" + hashTagged;
  }

  /** The Redis hash of what is known of the values that a cache's service writes. */
  public String serviceKey(String cache) {
    return name + ":service:" + cache;
  }

  /** The Redis hash in which readers say where they disagree with the workers. */
  public String readersKey() {
    return name + ":readers";
  }

  /** The Redis hash in which workers name the caches that the fleet must not write to. */
  public String holdsKey() {
    return name + ":holds";
  }

  /**
   * The Redis hash in which each feed's reader says up to when its caches are known to be right.
   */
  public String proofsKey() {
    return name + ":proofs";
  }

  /** The Redis hash that names the reader of one version of a feed. */
  public String feedKey(String version) {
    return name + ":feed:" + version;
  }

  /** The start of the Redis keys that say which rows a cache's values have read. */
  public String readsPrefix(String hashTag) {
    return name + ":reads:{" + hashTag + "}:";
  }

  /** The Redis hash that has the fleet's short marks on the values of one slot. */
  public String marksKey(String hashTag) {
    return name + ":marks:{" + hashTag + "}";
  }

  /** The Redis hash that names the caches whose renewal an audit has ended. */
  public String auditsKey() {
    return name + ":audits";
  }

  /** The Redis key of the lease of the one worker that runs with no Kafka. */
  public String singleLeaseKey() {
    return name + ":single:lease";
  }

  /** The Redis key that names the log of that worker's broker. */
  public String singleLogKey() {
    return name + ":single:log";
  }

  /**
   * What kind of Keepwarm's own keys in this namespace a Redis key is; null if it has no such form.
   */
  public @Nullable String kindOf(String redisKey) {
    Matcher own =
        OWN_KEYS.matcher(
            redisKey.startsWith(name + ":") ? redisKey.substring(name.length() + 1) : "");
    return own.matches() ? own.group().split(":", 2)[0] : null;
  }

  public String controls() {
    return name + ".controls";
  }

  /** The Redis hash in which workers post their status. */
  public String workersKey() {
    return name + ":workers";
  }

  /** One of the Redis keys behind tags. The name must have a hash tag. */
  public String tagKey(String part, String hashTagged) {
    return name + ":" + part + ":" + hashTagged;
  }
}
