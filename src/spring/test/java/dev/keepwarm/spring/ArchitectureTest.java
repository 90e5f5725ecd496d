package dev.keepwarm.spring;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** It lives in this module because this one sees all the others. */
class ArchitectureTest {
  /** A package may import only those before it, and the API packages. */
  private static final List<String> ORDER =
      Stream.of(
              "core",
              "core.model",
              "core.store",
              "core.events",
              "core.load",
              "core.invalidate",
              "feed.reads",
              "feed.index",
              "feed.board",
              "feed",
              "feed.postgres",
              "feed.mysql",
              "feed.jdbc",
              "internal.codec",
              "internal.reader",
              "worker.config",
              "worker.records",
              "worker.policy",
              "worker.kafka",
              "worker.origin",
              "worker.origin.jdbc",
              "worker.origin.http",
              "worker.origin.java",
              "worker.registry",
              "worker.limit",
              "worker.guard",
              "worker.invalidation",
              "worker.renewal",
              "worker.planner",
              "worker.rebuilder",
              "worker.watch",
              "worker.simulate",
              "worker.status",
              "worker.discover",
              "worker.http",
              "worker.gateway",
              "worker.node",
              "worker.cli",
              "spring.properties",
              "spring.connect",
              "spring.calls",
              "spring.follow",
              "spring.guard",
              "spring.rebuild",
              "spring.stock",
              "spring.json",
              "spring.actuator",
              "spring.assembly",
              "spring.worker")
          .map(name -> "dev.keepwarm." + name)
          .toList();

  private static final Set<String> API =
      Set.of("dev.keepwarm", "dev.keepwarm.worker", "dev.keepwarm.spring");

  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .withImportOption(
              location ->
                  Stream.of(
                          "/keepwarm/dev/",
                          "/keepwarm/testing/",
                          "/keepwarm/it/",
                          "/keepwarm/shaded/")
                      .noneMatch(location::contains))
          .importPackages("dev.keepwarm");

  @Test
  void everyPackageHasItsPlace() {
    assertThat(CLASSES.stream().map(JavaClass::getPackageName).filter(name -> !API.contains(name)))
        .hasSameElementsAs(ORDER);
  }

  @Test
  void importsRunOneWay() {
    for (int i = 0; i < ORDER.size() - 1; i++) {
      noClasses()
          .that()
          .resideInAPackage(ORDER.get(i))
          .should()
          .dependOnClassesThat()
          .resideInAnyPackage(ORDER.subList(i + 1, ORDER.size()).toArray(String[]::new))
          .check(CLASSES);
    }
  }

  @Test
  void theWorkerUsesTheClientOnlyThroughItsApiButForTheGatewaysReads() {
    noClasses()
        .that()
        .resideInAPackage("dev.keepwarm.worker..")
        .and()
        .haveNameNotMatching(".*\\.ValueReader.*")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("dev.keepwarm.internal..")
        .check(CLASSES);
  }

  @Test
  void onlyTheClockReadsTheTime() {
    noClasses()
        .that()
        .haveNameNotMatching(".*\\.Clock\\$1")
        .should()
        .callMethod(System.class, "nanoTime")
        .orShould()
        .callMethod(System.class, "currentTimeMillis")
        .orShould()
        .callMethod(Instant.class, "now")
        .check(CLASSES);
  }
}
