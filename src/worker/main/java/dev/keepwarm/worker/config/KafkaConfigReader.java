package dev.keepwarm.worker.config;

import static java.util.stream.Collectors.joining;

import dev.keepwarm.core.Text;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.kafka.clients.CommonClientConfigs;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.SaslConfigs;
import org.apache.kafka.streams.StreamsConfig;

/** Reads the {@code kafka} section. */
final class KafkaConfigReader {
  /** What the worker's own clients depend on. */
  private static final Set<String> RESERVED =
      Set.of(
          "bootstrap.servers",
          "group.id",
          "application.id",
          "group.protocol",
          "enable.auto.commit",
          "auto.offset.reset",
          "key.serializer",
          "value.serializer",
          "key.deserializer",
          "value.deserializer",
          "partitioner.class",
          "partitioner.ignore.keys",
          "transactional.id");

  static final Layout LAYOUT =
      Layout.EMPTY
          .list("bootstrapServers")
          .map("properties")
          .text("user")
          .secret("password")
          .required("bootstrapServers");

  private KafkaConfigReader() {}

  static WorkerConfig.Kafka read(YamlNode kafka) {
    if (!kafka.isSet()) {
      return WorkerConfig.Kafka.OWN;
    }

    String servers =
        kafka
            .attempt(
                () ->
                    kafka.get("bootstrapServers").requiredItems().stream()
                        .map(item -> item.as(KafkaConfigReader::servers))
                        .collect(joining(",")))
            .orElse("");
    Map<String, ConfigDef.ConfigKey> known = new HashMap<>(ProducerConfig.configDef().configKeys());
    known.putAll(ConsumerConfig.configDef().configKeys());
    known.putAll(StreamsConfig.configDef().configKeys());
    kafka
        .get("properties")
        .entries()
        .forEach(
            (name, setting) -> {
              ConfigDef.ConfigKey key = known.get(name);
              if (RESERVED.contains(name)) {
                setting.note("is set by the worker, and cannot be changed");
              }
              // Plug-ins have properties of their own, so only a near miss is a mistake.
              if (key == null && YamlNode.suggest(name, known.keySet()).endsWith("?")) {
                setting.note("unknown Kafka property; " + YamlNode.suggest(name, known.keySet()));
              }
              if (key != null && !setting.hasUnsetVariable()) {
                try {
                  Object value = ConfigDef.parseType(name, setting.text(), key.type);
                  if (key.validator != null) {
                    key.validator.ensureValid(name, value);
                  }
                } catch (org.apache.kafka.common.config.ConfigException e) {
                  setting.note(Text.of(e));
                }
              }
            });
    Map<String, String> properties = kafka.get("properties").texts();
    if ("read_uncommitted"
        .equalsIgnoreCase(properties.get(ConsumerConfig.ISOLATION_LEVEL_CONFIG))) {
      throw kafka
          .get("properties")
          .get(ConsumerConfig.ISOLATION_LEVEL_CONFIG)
          .mistake("would apply an invalidation before its transaction has committed");
    }
    if (kafka.get("user").isSet() || kafka.get("password").isSet()) {
      logIn(kafka, properties);
    }
    return new WorkerConfig.Kafka(servers, properties);
  }

  private static void logIn(YamlNode kafka, Map<String, String> properties) {
    String mechanism = properties.getOrDefault(SaslConfigs.SASL_MECHANISM, "");
    if (!mechanism.matches("PLAIN|SCRAM-SHA-(256|512)")
        || !properties
            .getOrDefault(CommonClientConfigs.SECURITY_PROTOCOL_CONFIG, "")
            .startsWith("SASL")
        || properties.containsKey(SaslConfigs.SASL_JAAS_CONFIG)) {
      throw kafka
          .get("user")
          .mistake(
              "needs properties with a SASL security.protocol, a sasl.mechanism of PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512, and no sasl.jaas.config");
    }
    properties.putAll(
        KafkaLogin.properties(
            mechanism, kafka.get("user").text(), Secret.of(kafka.get("password"))));
  }

  private static String servers(String list) {
    return Pattern.compile(",")
        .splitAsStream(list)
        .map(String::strip)
        .map(
            server -> {
              if (!server.matches("(\\w+://)?[\\w.%:\\[\\]-]+:\\d{1,5}")) {
                throw new IllegalArgumentException(
                    "expected host:port, or several with commas between");
              }
              return server;
            })
        .collect(joining(","));
  }
}
