package dev.keepwarm.worker.invalidation;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.BooleanNode;
import com.fasterxml.jackson.databind.node.DecimalNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.keepwarm.feed.index.Following;
import dev.keepwarm.worker.origin.jdbc.TableShape;
import java.math.BigDecimal;
import java.util.List;
import java.util.stream.Stream;

/** Spells a value of a database's own feed as services do, as for a record of Debezium's. */
final class RowKeys implements Following.Speller {
  static final RowKeys SPELLER = new RowKeys();

  private RowKeys() {}

  @Override
  public boolean canSpell(String type) {
    return TableShape.canSpell(type);
  }

  @Override
  public List<String> spellings(String text, String type) {
    try {
      JsonNode value =
          switch (type) {
            case "bool" -> BooleanNode.valueOf(text.equals("t"));
            case "float4", "float8", "numeric" -> new DecimalNode(new BigDecimal(text));
            case "timestamp" -> TextNode.valueOf(text.replace(' ', 'T') + "Z");
            case "timestamptz" -> TextNode.valueOf(text.replace(' ', 'T').replace("+00", "Z"));
            default -> TextNode.valueOf(text);
          };
      return Stream.concat(
              new ChangeValue(value, MissingNode.getInstance()).spellings(type).stream(),
              Stream.of(text))
          .toList();
    } catch (IllegalArgumentException e) {
      // Such as NaN or infinity, which have only the database's spelling.
      return List.of(text);
    }
  }
}
