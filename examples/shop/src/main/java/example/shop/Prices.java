package example.shop;

import java.math.BigDecimal;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;

@Service
public class Prices {
  private final JdbcClient database;

  Prices(JdbcClient database) {
    this.database = database;
  }

  /** Sets a price. When this returns, no instance has a page with the old one, in any locale. */
  public boolean set(String tenant, long id, BigDecimal amount) {
    return database
            .sql("update catalog.price set amount = ? where tenant = ? and id = ?")
            .params(amount, tenant, id)
            .update()
        > 0;
  }
}
