package dev.keepwarm.worker.status;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.commons.io.IOUtils;
import org.commonmark.Extension;
import org.commonmark.ext.gfm.tables.TablesExtension;
import org.commonmark.ext.heading.anchor.HeadingAnchorExtension;
import org.commonmark.parser.Parser;
import org.commonmark.renderer.html.HtmlRenderer;

/** The status page's files. */
public final class StatusPages {
  private StatusPages() {}

  public static String file(String name) throws IOException {
    return IOUtils.toString(requireNonNull(StatusPages.class.getResource(name)), UTF_8);
  }

  /** A page of this release's manual, so that alerts and the status page can link to it. */
  public static Optional<String> manual(String page) throws IOException {
    if (!page.matches("[a-z-]+[.]md") || StatusPages.class.getResource(page) == null) {
      return Optional.empty();
    }
    List<Extension> extensions = List.of(TablesExtension.create(), HeadingAnchorExtension.create());
    return Optional.of(
        """
        <!doctype html>
        <html lang="en">
        <meta name="viewport" content="width=device-width, initial-scale=1">
        <title>Keepwarm: %s</title>
        <link rel="icon" href="data:,">
        <link rel="stylesheet" href="status.css">
        <article>%s</article>
        """
            .formatted(
                page.replace(".md", ""),
                HtmlRenderer.builder()
                    .extensions(extensions)
                    .attributeProviderFactory(
                        context -> (node, tag, attributes) -> unlinkIfNotServed(attributes))
                    .build()
                    .render(Parser.builder().extensions(extensions).build().parse(file(page)))));
  }

  private static void unlinkIfNotServed(Map<String, String> attributes) {
    attributes.computeIfPresent(
        "href", (name, target) -> target.matches("https:.*|([a-z-]+[.]md)?(#.*)?") ? target : null);
  }
}
