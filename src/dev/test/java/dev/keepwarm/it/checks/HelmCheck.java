package dev.keepwarm.it.checks;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.keepwarm.core.Json;
import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.it.support.TestEnvironment;
import dev.keepwarm.worker.config.WorkerConfig;
import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.PathMatcher;
import java.security.KeyPairGenerator;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Installs and upgrades the chart on a real API server, which checks every field but runs no pods.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(300)
class HelmCheck {
  private static final String CHART = Local.home().resolve("helm/keepwarm").toString();
  private static final String EVERYTHING =
      "--set teams.enabled=true,teams.configMaps[0]=depot,state.persistent=true,topicsJob.enabled=true,serviceMonitor.enabled=true,prometheusRule.enabled=true,dashboard.enabled=true,networkPolicy.enabled=true,networkPolicy.egress[0].ports[0].port=9092,admin.tokenSecret.name=admin,mountSecrets[0]=ca,extraJars[0].image=loaders:1,extraJars[0].path=/jars,podLabels.team=a,priorityClassName=high,resources.limits.memory=1.5Gi,autoscaling.kind=keda,gateway.enabled=true,gateway.tokenSecret.name=gateway,logFormat=json,commonLabels.owner=b,podAnnotations.mesh=on,topicsJob.podAnnotations.mesh=off,serviceAccount.create=true,serviceAccount.annotations.role=r,extraVolumes[0].name=more,extraVolumes[0].configMap.name=more,extraVolumeMounts[0].name=more,extraVolumeMounts[0].mountPath=/more,prometheusRule.alerts.KeepwarmLagHigh.threshold=77,prometheusRule.alerts.KeepwarmPaused.enabled=false";

  @AutoClose private final TestEnvironment env = new TestEnvironment();
  private Path kubeconfig;

  private String run(String program, String arguments) {
    return Local.run(
        Stream.concat(
                Stream.of(program, "--kubeconfig", kubeconfig.toString()),
                Stream.of(arguments.split(" ")))
            .toList());
  }

  private String helm(String verb, String release, String options) {
    return run(
        "helm",
        (verb
                + " "
                + release
                + " "
                + CHART
                + " -f "
                + Local.home().resolve("helm/example-values.yaml")
                + " "
                + options)
            .strip());
  }

  private JsonNode get(String object) throws IOException {
    return Json.MAPPER.readTree(
        run("kubectl", "--cache-dir " + env.folder.resolve("cache") + " get -o json " + object));
  }

  @BeforeAll
  void startApiServer() throws Exception {
    String etcd = "http://" + Local.HOST + ":" + Local.freePort();
    env.own(
        new ChildProcess(
            List.of(
                "etcd",
                "--listen-client-urls",
                etcd,
                "--advertise-client-urls",
                etcd,
                "--listen-peer-urls",
                "http://" + Local.HOST + ":" + Local.freePort()),
            Map.of(),
            env.folder.resolve("etcd.log")));
    Path key =
        env.file(
            "accounts.pem",
            "-----BEGIN PRIVATE KEY-----\n"
                + Base64.getMimeEncoder()
                    .encodeToString(
                        KeyPairGenerator.getInstance("RSA")
                            .generateKeyPair()
                            .getPrivate()
                            .getEncoded())
                + "\n-----END PRIVATE KEY-----\n");
    String token = UUID.randomUUID().toString();
    int port = Local.freePort();
    env.own(
        new ChildProcess(
            List.of(
                "kube-apiserver",
                "--etcd-servers=" + etcd,
                "--bind-address=" + Local.HOST,
                "--advertise-address=" + Local.HOST,
                "--endpoint-reconciler-type=none",
                "--secure-port=" + port,
                "--cert-dir=" + env.folder,
                "--service-account-key-file=" + key,
                "--service-account-signing-key-file=" + key,
                "--service-account-issuer=test",
                "--service-cluster-ip-range=10.0.0.0/24",
                "--token-auth-file=" + env.file("tokens", token + ",test,1,system:masters\n")),
            Map.of(),
            env.folder.resolve("api.log")));
    kubeconfig =
        env.file(
            "kubeconfig",
            """
        {apiVersion: v1, kind: Config, current-context: test, contexts: [{name: test, context: {cluster: test, user: test}}],
         clusters: [{name: test, cluster: {server: "https://127.0.0.1:%d", certificate-authority: apiserver.crt}}], users: [{name: test, user: {token: "%s"}}]}
        """
                .formatted(port, token));
    await()
        .atMost(ofSeconds(90))
        .ignoreExceptions()
        .until(
            () ->
                run("kubectl", "label namespace default pod-security.kubernetes.io/warn=restricted")
                    .contains("labeled"));
    // Stand-ins for the operators' own definitions, which accept any fields.
    for (String[] kind :
        new String[][] {
          {"monitoring.coreos.com", "v1", "ServiceMonitor"},
          {"monitoring.coreos.com", "v1", "PrometheusRule"},
          {"keda.sh", "v1alpha1", "ScaledObject"}
        }) {
      String plural = kind[2].toLowerCase(Locale.ROOT) + "s";
      run(
          "kubectl",
          "apply -f "
              + env.file(
                  "crd.yaml",
                  """
          apiVersion: apiextensions.k8s.io/v1
          kind: CustomResourceDefinition
          metadata: {name: %s.%s}
          spec: {group: %s, scope: Namespaced, names: {kind: %s, plural: %s}, versions: [{name: %s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}
          """
                      .formatted(plural, kind[0], kind[0], kind[2], plural, kind[1])));
    }
    run("kubectl", "wait --for condition=established crd --all");
  }

  private WorkerConfig renderedConfig(String name) throws IOException {
    return WorkerConfig.parse(
        get("configmap/" + name).at("/data/keepwarm.yaml").asText(),
        Map.of("SHOP_DB_PASSWORD", "secret", "KEEPWARM_GATEWAY_TOKEN", "secret"));
  }

  @Test
  void aChangedConfigurationRollsTheWorkers() throws IOException {
    assertThat(helm("install", "shop", "")).doesNotContain("would violate");
    JsonNode before = get("deployment/shop-keepwarm").at("/spec/template");
    assertThat(before.at("/spec/containers/0/env/0/value").asText()).isEqualTo("-Xmx576m");
    assertThat(renderedConfig("shop-keepwarm").cache("product").lifetime().ttl())
        .isEqualTo(600_000);

    helm(
        "upgrade",
        "shop",
        "--set config.caches.product.ttl=5m,autoscaling.kind=hpa,extraContainers[0].name=proxy,extraContainers[0].image=proxy:1");
    assertThat(get("deployment/shop-keepwarm").at("/spec/template/spec/containers/1/name").asText())
        .isEqualTo("proxy");

    assertThat(get("deployment/shop-keepwarm").at("/spec/template/metadata/annotations"))
        .isNotEqualTo(before.at("/metadata/annotations"));
    assertThat(renderedConfig("shop-keepwarm").cache("product").lifetime().ttl())
        .isEqualTo(300_000);
    assertThat(get("hpa/shop-keepwarm").at("/spec/maxReplicas").asInt())
        .as("the partition count")
        .isEqualTo(4);
  }

  @Test
  void withNoKafkaItRunsOnePodAtATime() throws IOException {
    String single =
        " single "
            + CHART
            + " -f "
            + env.file(
                "single.yaml",
                Files.readString(Local.home().resolve("helm/example-values.yaml"))
                    .replaceFirst("  kafka:\n(    .*\n)+", ""));
    run("helm", "install" + single);
    assertThat(get("deployment/single-keepwarm").at("/spec/replicas").asInt()).isOne();
    assertThat(get("deployment/single-keepwarm").at("/spec/strategy/type").asText())
        .isEqualTo("Recreate");
    assertThat(renderedConfig("single-keepwarm").stateDir()).isAbsolute();
    assertThatThrownBy(() -> run("helm", "upgrade" + single + " --set replicas=2"))
        .hasMessageContaining("one pod");
  }

  /** A hook's job would never finish here, so it is applied by hand. */
  @Test
  void everyOptionInstallsAndUpgrades() throws IOException {
    assertThat(helm("install", "all", "--no-hooks " + EVERYTHING)).doesNotContain("would violate");
    helm("upgrade", "all", "--no-hooks " + EVERYTHING + ",image.tag=next");
    assertThat(
            run(
                "kubectl",
                "apply -f "
                    + env.file(
                        "hooks.yaml",
                        helm(
                            "template",
                            "all",
                            EVERYTHING + " --show-only templates/topics-job.yaml"))))
        .contains("job.batch/all-keepwarm-topics created")
        .doesNotContain("would violate");

    assertThat(
            get("statefulset/all-keepwarm").at("/spec/template/spec/containers/0/image").asText())
        .isEqualTo("keepwarm:next");
    assertThat(renderedConfig("all-keepwarm-topics").topics().create()).isFalse();
    assertThat(
            get("scaledobject/all-keepwarm").at("/spec/triggers/0/metadata/consumerGroup").asText())
        .isEqualTo("keepwarm.planner");
    JsonNode rules = get("prometheusrule/all-keepwarm").get("spec");
    assertThat(rules.findValuesAsText("expr"))
        .allMatch(
            rule ->
                rule.contains("namespace=\"default\", job=\"all-keepwarm\"")
                    || rule.contains("client_dropped_reports_total{cache=~\".+\""))
        .anyMatch(rule -> rule.endsWith("> 77"));
    // Only without teams' files does the chart know every cache.
    assertThat(helm("template", "own", "--set prometheusRule.enabled=true"))
        .contains("cache=~\"product")
        .doesNotContain("cache=~\".+\"");
    assertThat(rules.findValuesAsText("alert")).doesNotContain("KeepwarmPaused");
    assertThat(rules.findValuesAsText("runbook_url"))
        .allMatch(url -> url.startsWith("http://all-keepwarm.default.svc:8080/runbook#"));
    assertThat(
            Local.run(
                List.of(
                    Local.tool("promtool").toString(),
                    "check",
                    "rules",
                    env.file("rules.yaml", rules.toString()).toString())))
        .contains("SUCCESS");
    JsonNode job = get("job/all-keepwarm-topics").at("/spec/template");
    assertThat(
            Stream.of(
                    "/metadata/labels/team",
                    "/metadata/labels/owner",
                    "/metadata/annotations/mesh",
                    "/spec/initContainers/0/image",
                    "/spec/serviceAccountName")
                .map(path -> job.at(path).asText()))
        .containsExactly("a", "b", "off", "loaders:1", "all-keepwarm-topics");
    assertThat(job.findValuesAsText("mountPath")).contains("/opt/keepwarm/plugins", "/more");
    assertThat(get("serviceaccount/all-keepwarm").at("/metadata/annotations/role").asText())
        .isEqualTo("r");
    assertThat(get("service/all-keepwarm-gateway").at("/spec/ports/0/port").asInt())
        .isEqualTo(8081);
    assertThat(renderedConfig("all-keepwarm").gateway()).isNotNull();
    assertThat(
            Json.MAPPER
                .readTree(
                    get("configmap/all-keepwarm-dashboard").at("/data/keepwarm.json").asText())
                .get("panels"))
        .isNotEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "autoscaling.minReplicas=0,minReplicas",
    "replicaCount=3,replicaCount",
    "resources.limits.memory=256Mi,at least 640Mi",
    "terminationGracePeriodSeconds=10,terminationGracePeriodSeconds",
    "config.caches=null,caches",
    "config.caches.product.tll=1m,tll",
    "config.caches.product.ttl=600,ttl",
    "config.caches.product.origin=shopdb,has no shopdb",
    "config.origins.shop-db.maxConcurrency=many,maxConcurrency",
    "teams.configMaps[0]=a,teams.enabled",
    "gateway.enabled=true,gateway.tokenSecret.name",
    "'prometheusRule.enabled=true,prometheusRule.alerts.Typo.for=1m',Typo"
  })
  void aBadValueIsRefusedByName(String value, String message) {
    assertThatThrownBy(() -> helm("template", "bad", "--set " + value))
        .hasMessageContaining(message);
  }

  @Test
  void aTeamsFileChangesWithNoRestart() throws IOException {
    String teams = "--set teams.enabled=true,teams.configMaps[0]=own";
    helm("install", "teams", teams);
    JsonNode before = get("deployment/teams-keepwarm").at("/spec/template");
    helm(
        "upgrade",
        "teams",
        teams
            + ",teams.files.depot.caches.stock.origin=shop-db,teams.files.depot.caches.stock.ttl=5m");
    assertThat(get("deployment/teams-keepwarm").at("/spec/template")).isEqualTo(before);
    assertThat(get("configmap/teams-keepwarm-teams").at("/data/depot.yaml").asText())
        .contains("ttl: 5m");
    PathMatcher included =
        FileSystems.getDefault()
            .getPathMatcher(
                "glob:" + renderedConfig("teams-keepwarm").includes().patterns().get(0));
    assertThat(before.findValuesAsText("mountPath"))
        .filteredOn(folder -> included.matches(Path.of(folder, "depot.yaml")))
        .hasSize(2);
  }

  @Test
  void releasesWithLikeNamesShareANamespace() {
    for (String release :
        List.of("twin", "twin-keepwarm", "x".repeat(52) + "a", "x".repeat(52) + "b")) {
      assertThat(helm("install", release, "")).contains("deployed");
    }
  }

  /** The worker lists its settings when it meets one that it does not know. */
  @ParameterizedTest
  @CsvSource({"caches,'{origin: db, %s: 1}'", "origins,'{%s: 1}'"})
  void theSchemaHasTheWorkersSettings(String section, String entry) throws IOException {
    String yaml =
        "{kafka: {bootstrapServers: 'localhost:1'}, redis: {url: 'redis://localhost'}, "
            + section
            + ": {a: "
            + entry.formatted("nothingOfTheKind")
            + "}}";
    assertThat(
            Json.MAPPER
                .readTree(Path.of(CHART, "values.schema.json").toFile())
                .at("/definitions/" + section + "/additionalProperties/properties")
                .fieldNames())
        .toIterable()
        .containsExactlyInAnyOrder(
            catchThrowable(() -> WorkerConfig.parse(yaml, Map.of()))
                .getMessage()
                .replaceFirst("(?s).*expected one of: ([^\\n]*).*", "$1")
                .split(", "));
  }
}
