package dev.keepwarm.worker.origin.http;

import dev.keepwarm.core.Text;
import dev.keepwarm.worker.origin.LabelNames;
import java.net.http.HttpHeaders;
import java.net.http.HttpRequest;
import java.util.List;
import java.util.Optional;
import org.apache.commons.lang3.StringUtils;

/**
 * An answer's {@code ETag} or {@code Last-Modified} as a value's basis, which is the header of the
 * request that tests it.
 */
final class Validators {
  private static final String BY_TAG = "If-None-Match";
  private static final String BY_TIME = "If-Modified-Since";
  private static final String PRINTABLE = "[ -~]{1,256}";

  /** After it comes a digest of the value's tags. */
  private static final String TAGS = "\n";

  private Validators() {}

  /**
   * Empty if it has neither. A time in the answer's own second is none, as a second change in that
   * second would not move it.
   */
  static String of(HttpHeaders headers, LabelNames labels) {
    long answeredAt = headers.firstValue("Date").flatMap(HeaderLabels::date).orElse(0L);
    return headers
        .firstValue("ETag")
        .filter(tag -> tag.matches(PRINTABLE) && !tag.equals("*"))
        .map(tag -> BY_TAG + ":" + tag)
        .or(
            () ->
                headers
                    .firstValue("Last-Modified")
                    .filter(
                        time ->
                            time.matches(PRINTABLE)
                                && HeaderLabels.date(time).orElse(answeredAt) < answeredAt)
                    .map(time -> BY_TIME + ":" + time))
        .map(basis -> basis + TAGS + tagsOf(headers, labels).orElse(""))
        .orElse("");
  }

  private static Optional<String> tagsOf(HttpHeaders headers, LabelNames labels) {
    return Optional.ofNullable(labels.tags())
        .map(headers::allValues)
        .filter(lines -> !lines.isEmpty())
        .map(Text::stamp);
  }

  /**
   * Whether a 304 is about the value with this basis. After a rollback, a server also says 304 to a
   * time that is later than its own.
   */
  static boolean confirm(HttpHeaders headers, LabelNames labels, String noted) {
    String basis = StringUtils.substringBefore(noted, TAGS);
    String own = StringUtils.substringAfter(basis, ":");
    Optional<Boolean> same =
        basis.startsWith(BY_TAG)
            ? headers.firstValue("ETag").map(tag -> strong(tag).equals(strong(own)))
            : headers
                .firstValue("Last-Modified")
                .map(time -> HeaderLabels.date(time).equals(HeaderLabels.date(own)));
    return same.orElse(true)
        && tagsOf(headers, labels)
            .map(StringUtils.substringAfter(noted, TAGS)::equals)
            .orElse(true);
  }

  private static String strong(String tag) {
    return tag.replaceFirst("^W/", "");
  }

  static void addTo(HttpRequest.Builder request, String noted) {
    String basis = StringUtils.substringBefore(noted, TAGS);
    for (String header : List.of(BY_TAG, BY_TIME)) {
      if (basis.matches(header + ":" + PRINTABLE)) {
        request.setHeader(header, basis.substring(header.length() + 1));
      }
    }
  }
}
