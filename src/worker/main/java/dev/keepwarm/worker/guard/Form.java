package dev.keepwarm.worker.guard;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import dev.keepwarm.core.Gzip;
import dev.keepwarm.core.store.Authors;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.zip.GZIPInputStream;
import org.apache.commons.io.IOUtils;

/**
 * What a program that reads a value relies on: its format and, in JSON, its fields and their types.
 *
 * @param shape of JSON; in an opaque format, the words that may be names
 * @param partial whether it has more than the shape holds
 */
public record Form(Format format, boolean gzip, Shape shape, boolean partial) {
  private static final JsonFactory JSON = new JsonFactory();

  public Form {
    requireNonNull(format);
    requireNonNull(shape);
  }

  public static Form of(byte[] value) {
    return of(value, false);
  }

  public static Form of(Authors.Held held) {
    return of(held.start(), held.start().length == Authors.MAX_BYTES);
  }

  private static Form of(byte[] value, boolean cut) {
    if (!Gzip.isGzip(value)) {
      return ofPlain(value, false, cut);
    }
    ByteArrayOutputStream plain = new ByteArrayOutputStream();
    try (InputStream in = new GZIPInputStream(new ByteArrayInputStream(value))) {
      IOUtils.copyLarge(in, plain, 0, Authors.MAX_BYTES);
    } catch (IOException cutShort) {
      return ofPlain(plain.toByteArray(), true, true);
    }
    return ofPlain(plain.toByteArray(), true, plain.size() == Authors.MAX_BYTES);
  }

  private static Form ofPlain(byte[] value, boolean gzip, boolean cut) {
    Shape.Reader reader = new Shape.Reader();
    if (isJson(value, reader) || (cut && !reader.shape().members().isEmpty())) {
      return new Form(Format.JSON, gzip, reader.shape(), cut || reader.isPartial());
    }
    Format format = Format.ofOther(value);
    Set<String> words = format.isOpaque() ? format.wordsIn(value) : Set.of();
    return new Form(
        format,
        gzip,
        new Shape(
            Shape.Type.OBJECT.bit(),
            false,
            words.stream().collect(toMap(word -> "." + word, word -> Shape.NULL))),
        cut || Format.areTooMany(words));
  }

  private static boolean isJson(byte[] value, Shape.Reader reader) {
    // The parser would take binary data with a zero in it for UTF-16.
    if (IntStream.range(0, Math.min(4, value.length)).anyMatch(i -> value[i] == 0)) {
      return false;
    }
    try (JsonParser parser = JSON.createParser(value)) {
      if (parser.nextToken() == null) {
        return false;
      }
      reader.read(parser);
      return parser.nextToken() == null;
    } catch (IOException e) {
      return false;
    }
  }

  boolean isContainer() {
    return format == Format.JSON && (shape.is(Shape.Type.OBJECT) || shape.is(Shape.Type.LIST));
  }

  /** Whether it is JSON that may as well be plain text, such as {@code 42}. */
  boolean isBare() {
    return format == Format.JSON && !isContainer() && !shape.is(Shape.Type.TEXT);
  }

  boolean mayBeCompressed() {
    return gzip || format == Format.BINARY;
  }

  boolean isLoose() {
    return format == Format.TEXT || format == Format.BINARY;
  }

  /** Keyv's envelope holds the value's expiry, which the fleet's may leave out. */
  boolean isKeyvEnvelope() {
    return format == Format.JSON && shape.members().keySet().equals(Set.of(".value", ".expires"));
  }

  /** Its format, for people. */
  public String describe() {
    return format + (gzip ? " in gzip" : "");
  }
}
