package dev.keepwarm.spring;

import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.spring.clinic.Clinic;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.domain.Page;
import org.springframework.data.domain.PageRequest;
import org.springframework.data.domain.Sort;
import org.springframework.data.redis.core.StringRedisTemplate;

@Timeout(120)
class ClinicIT {
  private final LocalRedis server = new LocalRedis(Local.freePort());

  @AfterEach
  void stop() {
    AtExit.closeAll();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"keepwarm.enabled=false", "keepwarm.enabled=true", "keepwarm.format=json"})
  void itWorksWithNoChange(String property) {
    ConfigurableApplicationContext context = Apps.start(Clinic.class, server, property);
    Clinic.Vets vets = context.getBean(Clinic.Vets.class);
    StringRedisTemplate redis = context.getBean(StringRedisTemplate.class);
    redis.opsForValue().set("vets:next-id", "7");
    redis.opsForValue().set("vets:session:abc", "token", ofMinutes(10));
    vets.save(Clinic.Vet.named("Ann"));
    vets.save(Clinic.Vet.named("Bo"));

    for (int read = 0; read < 2; read++) {
      assertThat(vets.findAll())
          .hasSize(2)
          .allSatisfy(vet -> assertThat(vet.skills.get(0).vet).isSameAs(vet));
      Page<Clinic.Vet> page = vets.findAll(PageRequest.of(1, 1, Sort.by("name")));
      assertThat(page.getTotalElements()).isEqualTo(2);
      assertThat(page.getContent().get(0).name).isEqualTo("Bo");
    }
    await().until(() -> redis.keys("vets::*").size() == (property.endsWith("json") ? 0 : 2));

    vets.save(Clinic.Vet.named("Cy"));
    await()
        .untilAsserted(
            () -> assertThat(Apps.keys(redis)).containsOnly("vets:next-id", "vets:session:abc"));
    assertThat(vets.findAll()).hasSize(3);
  }

  @Test
  void itsTestsNeedNoServers() {
    server.kill();
    Clinic.Vets vets =
        Apps.start(Clinic.class, server, "spring.cache.type=simple").getBean(Clinic.Vets.class);
    assertThat(vets.findAll()).isEmpty();
    vets.save(Clinic.Vet.named("Ann"));
    assertThat(vets.findAll()).hasSize(1);
  }
}
