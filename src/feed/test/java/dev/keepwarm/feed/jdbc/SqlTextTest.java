package dev.keepwarm.feed.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SqlTextTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '~',
      quoteCharacter = '^',
      textBlock =
          """
      select * from a where note = 'delete; drop' for update ~ READ ~
      /* insert */ (select 1) union (select replace(x, 'a', 'b') from a) ~ READ ~
      with x as (select "update" from a for no key update) select * from x ~ READ ~
      with x as (delete from a returning id) select 1 ~ WRITE ~ a
      INSERT INTO shop."Order" (a) select a from b ~ WRITE ~ order
      update `a` set b = 1 ~ WRITE ~ a
      update a, b set b.x = 1 ~ WRITE ~ a b
      update a join b using (id) set b.x = 1 ~ WRITE ~ a b
      delete b from a join b ~ WRITE ~ b
      delete from a using a join b where x ~ WRITE ~ a b
      select 'it''s'; update b set x = 1 ~ WRITE ~ b
      select 'it\\'s'; update b set x = 1; select '' ~ WRITE ~ b
      /*!50000 update b set x = 1 */ ~ UNKNOWN ~
      {call p(?)} ~ UNKNOWN ~
      set autocommit = 1 ~ UNKNOWN ~
      alter table a add b int ~ DEFINITION ~ a
      rollback to savepoint s ~ SETTING ~
      commit and chain ~ BOUNDARY ~
      """)
  void itNeverMissesAWrite(String sql, String kind, String targets) {
    SqlText text = SqlText.of(sql);
    assertThat(text.kind().name()).isEqualTo(kind);
    assertThat(text.targets())
        .containsAll(targets == null ? List.of() : List.of(targets.split(" ")));
  }

  @Test
  void aPlainWriteNamesOnlyItsTable() {
    assertThat(SqlText.of("insert into visit (product) select id from product").targets())
        .containsExactly("visit");
    assertThat(SqlText.of("update visit v set n = (select count(*) from product)").targets())
        .containsExactly("visit");
    assertThat(SqlText.of("delete from visit where product = 1").targets())
        .containsExactly("visit");
  }
}
