package example.shop;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.math.BigDecimal;
import java.util.List;
import java.util.Optional;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;

/** Assembles a product page from three queries. Its Redis key is page:TENANT:LOCALE:ID. */
@Service
public class Pages {
  public record Review(int stars, String body) {}

  public record Page(long id, String name, BigDecimal price, List<Review> reviews) {}

  private final JdbcClient database;
  private final Counter assembled;

  Pages(JdbcClient database, MeterRegistry meters) {
    this.database = database;
    assembled = meters.counter("shop.pages.assembled");
  }

  @Cacheable(cacheNames = "page", sync = true)
  public Optional<Page> page(String tenant, String locale, long id) {
    assembled.increment();
    Optional<String> name =
        database
            .sql("select name from catalog.text where id = ? and locale = ?")
            .params(id, locale)
            .query(String.class)
            .optional();
    Optional<BigDecimal> price =
        database
            .sql("select amount from catalog.price where tenant = ? and id = ?")
            .params(tenant, id)
            .query(BigDecimal.class)
            .optional();
    if (name.isEmpty() || price.isEmpty()) {
      return Optional.empty();
    }
    List<Review> reviews =
        database
            .sql(
                "select stars, body from catalog.review where id = ? order by number desc limit 10")
            .param(id)
            .query(Review.class)
            .list();
    return Optional.of(new Page(id, name.get(), price.get(), reviews));
  }
}
