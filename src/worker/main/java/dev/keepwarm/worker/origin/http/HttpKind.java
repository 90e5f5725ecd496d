package dev.keepwarm.worker.origin.http;

import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.worker.config.Layout;
import dev.keepwarm.worker.config.OriginConfig;
import dev.keepwarm.worker.config.OriginKind;
import dev.keepwarm.worker.config.Secret;
import dev.keepwarm.worker.config.YamlNode;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.http.HttpRequest;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Reads {@code http}. */
public final class HttpKind implements OriginKind {
  @Override
  public String name() {
    return "http";
  }

  @Override
  public Layout settings() {
    return Layout.EMPTY
        .text("baseUrl", "caFile", "certFile", "keyFile")
        .map("headers")
        .section(
            "oauth",
            Layout.EMPTY
                .text("tokenUrl", "clientId", "scope", "audience", "resource")
                .secret("clientSecret")
                .flag("credentialsInForm")
                .required("tokenUrl", "clientId", "clientSecret"))
        .required("baseUrl");
  }

  @Override
  public Layout cacheSettings() {
    return Layout.EMPTY
        .text("path", "body", "bodyType", "valueAt")
        .section("expect", Layout.EMPTY.text("contentType", "errorField").flag("json", "notEmpty"))
        .list("absentStatuses", "batchKey")
        .choice("valueEncoding", HttpFetch.Encoding.class)
        .flag("decompress")
        .map("ttlFrom", "tagsFrom");
  }

  @Override
  public OriginConfig.Source read(YamlNode http) {

    Map<String, HttpSource.Header> headers = new LinkedHashMap<>();
    http.get("headers")
        .entries()
        .forEach(
            (name, value) ->
                value
                    .attempt(() -> header(name, value))
                    .ifPresent(header -> headers.put(name, header)));
    String baseUrl = http.get("baseUrl").as(typed -> url(typed, false)).replaceAll("/+$", "");
    YamlNode oauth = http.get("oauth");
    if (oauth.isSet() && headers.keySet().stream().anyMatch("Authorization"::equalsIgnoreCase)) {
      throw oauth.mistake("sets the Authorization header, which headers sets too");
    }
    boolean ownCertificate = http.get("certFile").isSet() || http.get("keyFile").isSet();
    HttpSource.Tls tls =
        new HttpSource.Tls(
            http.get("caFile").isSet() ? http.get("caFile").file() : null,
            ownCertificate ? http.get("certFile").file() : null,
            ownCertificate ? http.get("keyFile").file() : null);
    if ((ownCertificate || tls.caFile() != null)
        && !oauth.isSet()
        && !http.get("baseUrl").hasUnsetVariable()
        && !baseUrl.matches("(?i)https:.*")) {
      throw http.get("baseUrl").mistake("must start with https://, as certificates are set");
    }
    return new HttpSource(baseUrl, headers, tls, oauth.isSet() ? oauth(oauth) : null);
  }

  private static HttpSource.Header header(String name, YamlNode value) {
    HttpSource.Header header =
        value.isMapping()
            ? new HttpSource.Header(
                requireNonNullElse(
                    value.allow(List.of("file", "prefix")).get("prefix").textOrNull(), ""),
                Secret.inFile(value.get("file")))
            : new HttpSource.Header("", Secret.of(value));
    try {
      HttpRequest.newBuilder()
          .header(name, value.isMapping() && value.isOffline() ? header.prefix() : header.value());
    } catch (IllegalArgumentException e) {
      throw value.mistake(
          "not a header that can be set, or its value has a line break or other characters that HTTP forbids");
    }
    return header;
  }

  private static HttpSource.OAuth oauth(YamlNode oauth) {

    Map<String, String> parameters = new LinkedHashMap<>();
    Stream.of("scope", "audience", "resource")
        .filter(name -> oauth.get(name).isSet())
        .forEach(name -> parameters.put(name, oauth.get(name).text()));
    return new HttpSource.OAuth(
        URI.create(oauth.get("tokenUrl").as(typed -> url(typed, true))),
        oauth.get("clientId").text(),
        Secret.of(oauth.get("clientSecret")),
        oauth.get("credentialsInForm").flag(false),
        parameters);
  }

  private static String url(String typed, boolean withQuery) {
    String expected =
        "expected a URL such as http://host:9000/api, with no user"
            + (withQuery ? "" : ", query")
            + " or fragment; credentials go in headers";
    try {
      URI url = new URI(typed.strip());
      if (url.getHost() == null
          || url.getUserInfo() != null
          || (url.getQuery() != null && !withQuery)
          || url.getFragment() != null
          || !String.valueOf(url.getScheme()).matches("(?i)https?")) {
        throw new IllegalArgumentException(expected);
      }
      return url.toString();
    } catch (URISyntaxException e) {
      throw new IllegalArgumentException(expected);
    }
  }
}
