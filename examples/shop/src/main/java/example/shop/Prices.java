package example.shop;

import java.math.BigDecimal;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

@Service
public class Prices {
  private final JdbcClient database;
  private final Pages pages;

  Prices(JdbcClient database, Pages pages) {
    this.database = database;
    this.pages = pages;
  }

  /** Sets a price, and evicts its page in every locale once that has committed. */
  @Transactional
  public boolean set(String tenant, long id, BigDecimal amount) {
    int changed =
        database
            .sql("update catalog.price set amount = ? where tenant = ? and id = ?")
            .params(amount, tenant, id)
            .update();
    database
        .sql("select locale from catalog.text where id = ?")
        .param(id)
        .query(String.class)
        .list()
        .forEach(locale -> pages.evict(tenant, locale, id));
    return changed > 0;
  }
}
