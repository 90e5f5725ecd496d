package dev.keepwarm.feed.jdbc;

import java.util.List;

/**
 * Where a connection's statements run.
 *
 * @param server changes with the server, and with its database in PostgreSQL
 * @param scope the settings that decide what the words of a statement mean
 */
record Site(String server, List<String> scope) {}
