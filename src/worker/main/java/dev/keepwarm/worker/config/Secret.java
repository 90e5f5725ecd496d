package dev.keepwarm.worker.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Supplier;
import org.apache.commons.io.input.BOMInputStream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** A password or a header's value: given in place, or in a file that is read at each use. */
public record Secret(@Nullable String text, @Nullable Path file) implements Supplier<String> {
  private static final int MAX_BYTES = 64 * 1024;

  /** Reads {@code VALUE} or {@code {file: PATH}}. */
  public static Secret of(YamlNode node) {
    return node.isMapping() ? inFile(node.get("file")) : new Secret(node.text(), null);
  }

  public static Secret inFile(YamlNode node) {
    Secret secret = new Secret(null, node.file());
    return node.isOffline() || !Files.isReadable(requireNonNull(secret.file()))
        ? secret
        : node.check(
            () -> {
              secret.get();
              return secret;
            });
  }

  /** An empty token is none, so that it can come from a variable that may be unset. */
  static @Nullable Secret unlessBlank(@Nullable Secret token) {
    return token == null || (token.text() != null && token.text().isBlank()) ? null : token;
  }

  public static @Nullable Secret ofOrNull(YamlNode node) {
    return node.isSet() ? node.attempt(() -> of(node)).orElse(null) : null;
  }

  /** A file's final line break is not part of it. Throws an {@link IllegalArgumentException}. */
  @Override
  public String get() {
    if (file == null) {
      return requireNonNull(text);
    }
    try (InputStream in = BOMInputStream.builder().setPath(file).get()) {
      byte[] bytes = in.readNBytes(MAX_BYTES + 1);
      String value =
          StringUtils.stripEnd(
              UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString(), "\r\n");
      if (value.isEmpty() || bytes.length > MAX_BYTES) {
        throw new IllegalArgumentException(
            "the secret in " + file + (value.isEmpty() ? " is empty" : " is over 64 KiB"));
      }
      return value;
    } catch (CharacterCodingException e) {
      throw new IllegalArgumentException("the secret in " + file + " is not UTF-8 text");
    } catch (IOException e) {
      throw new IllegalArgumentException(
          "the secret in " + file + " cannot be read: " + e.getClass().getSimpleName());
    }
  }

  @Override
  public String toString() {
    return "***";
  }
}
