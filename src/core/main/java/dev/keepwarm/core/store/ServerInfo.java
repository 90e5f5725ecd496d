package dev.keepwarm.core.store;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.keepwarm.core.Futures;
import io.lettuce.core.RedisCommandExecutionException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/**
 * Some sections of one server's {@code INFO}. Managed services leave fields out, so any may be
 * unknown.
 */
public record ServerInfo(String lines) {
  private static final Pattern CALLS = Pattern.compile("(?m)^cmdstat_([^:]+):calls=(\\d+)");
  private static final Pattern KEYS = Pattern.compile("(?m)^db(\\d+):keys=(\\d+)");

  /** It has no fields if the server refuses the command. */
  public static CompletableFuture<ServerInfo> of(RedisServer server, String section) {
    return server
        .call(redis -> redis.info(section))
        .exceptionallyCompose(
            error ->
                Futures.unwrap(error) instanceof RedisCommandExecutionException
                    ? completedFuture("")
                    : failedFuture(error))
        .thenApply(ServerInfo::new);
  }

  public Optional<String> text(String field) {
    return lines
        .lines()
        .filter(line -> line.startsWith(field + ":"))
        .findFirst()
        .map(line -> line.substring(field.length() + 1).strip());
  }

  public Optional<Long> number(String field) {
    return text(field).map(Long::parseLong);
  }

  /** From the commandstats section: how often these commands have run, if it counts any. */
  public Optional<Long> calls(String... commands) {
    List<MatchResult> counted = CALLS.matcher(lines).results().toList();
    return counted.isEmpty()
        ? Optional.empty()
        : Optional.of(
            counted.stream()
                .filter(found -> List.of(commands).contains(found.group(1)))
                .mapToLong(found -> Long.parseLong(found.group(2)))
                .sum());
  }

  /** From the keyspace section: how many keys the database with this number holds. */
  public long keys(int database) {
    return KEYS.matcher(lines)
        .results()
        .filter(found -> Integer.parseInt(found.group(1)) == database)
        .mapToLong(found -> Long.parseLong(found.group(2)))
        .sum();
  }
}
