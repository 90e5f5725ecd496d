package dev.keepwarm.feed;

import java.util.List;

/**
 * The caches that share one reader.
 *
 * @param version the same in all processes that would apply changes alike. Each version has a
 *     reader of its own.
 * @param id changes also with what is this process's own, such as its login
 */
public record Subscription(
    String version, String id, ChangeLog.Opener log, List<Follower> followers) {}
