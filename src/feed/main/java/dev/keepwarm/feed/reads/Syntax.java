package dev.keepwarm.feed.reads;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.keepwarm.core.Threads;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import net.sf.jsqlparser.JSQLParserException;
import net.sf.jsqlparser.parser.ASTNodeAccessImpl;
import net.sf.jsqlparser.parser.CCJSqlParserUtil;
import net.sf.jsqlparser.statement.select.Select;
import org.jspecify.annotations.Nullable;

/** Parses statements, and takes their trees apart. */
final class Syntax {
  private static final int MAX_LENGTH = 100_000;
  private static final int MAX_KEPT_LENGTH = 1_000_000;
  private static final long TIMEOUT_MS = 4_000;
  private static final String PARSER = JSQLParserException.class.getPackageName() + ".";

  /** JDBC doubles the operator that is a question mark. Any other operator does as well here. */
  private static final Pattern DOUBLED = Pattern.compile("('[^']*+'|\"[^\"]*+\")|\\?\\?[|&]?");

  /**
   * Names that columns often have, and that the parser takes for types unless they are qualified.
   */
  private static final Pattern TYPE_LIKE =
      Pattern.compile(
          "(?i)('[^']*+'|\"[^\"]*+\"|`[^`]*+`|(?:\\bas\\s|::|\\.)\\s*+\\w++)|\\b(number|uuid|map|enum)\\b(?!\\s*+[('.])");

  private static final String HIDDEN = "keepwarm_hidden_";

  private static final ExecutorService THREADS = Threads.onDemand("parser");
  private static final LoadingCache<String, Optional<Select>> TREES =
      Caffeine.newBuilder()
          .executor(Runnable::run)
          .maximumWeight(MAX_KEPT_LENGTH)
          .<String, Optional<Select>>weigher((sql, tree) -> sql.length())
          .build(sql -> parse(sql).or(() -> parseWithNamesHidden(sql)));

  private Syntax() {}

  static Select treeOf(String sql) {
    if (sql.length() > MAX_LENGTH) {
      throw new NotUnderstoodException("over " + MAX_LENGTH + " characters");
    }
    return TREES
        .get(sql)
        .orElseThrow(() -> new NotUnderstoodException("unusual syntax, or is no plain select"));
  }

  /** It counts only if each hidden name turns out to be a column's. */
  private static Optional<Select> parseWithNamesHidden(String sql) {
    String hidden =
        TYPE_LIKE.matcher(sql).replaceAll(found -> found.group(1) == null ? HIDDEN + "$2" : "$1");
    if (hidden.equals(sql) || sql.contains(HIDDEN)) {
      return Optional.empty();
    }
    Optional<Select> tree = parse(hidden);
    tree.ifPresent(Syntax::showNames);
    return tree.filter(select -> !select.toString().contains(HIDDEN));
  }

  private static void showNames(Object node) {
    if (node instanceof net.sf.jsqlparser.schema.Column column
        && column.getColumnName().startsWith(HIDDEN)) {
      column.setColumnName(column.getColumnName().substring(HIDDEN.length()));
    }
    childrenOf(node).forEach(Syntax::showNames);
  }

  private static Optional<Select> parse(String sql) {
    try {
      var statements =
          CCJSqlParserUtil.parseStatements(
              DOUBLED.matcher(sql).replaceAll(found -> found.group(1) == null ? " @> " : "$1"),
              THREADS,
              parser -> parser.withTimeOut(TIMEOUT_MS));
      return statements != null
              && statements.size() == 1
              && statements.get(0) instanceof Select select
          ? Optional.of(select)
          : Optional.empty();
    } catch (JSQLParserException e) {
      return Optional.empty();
    }
  }

  /**
   * Every node that this one holds. The parser's own visitors pass over some clauses, in which a
   * subquery would go unseen.
   */
  static List<Object> childrenOf(Object node) {
    List<Object> children = new ArrayList<>();
    if (node instanceof Collection<?> items) {
      items.forEach(item -> addNodes(item, children));
    }
    for (Class<?> type = node.getClass();
        type.getName().startsWith(PARSER) && type != ASTNodeAccessImpl.class;
        type = type.getSuperclass()) {
      for (java.lang.reflect.Field field : type.getDeclaredFields()) {
        if ((field.getModifiers() & (Modifier.STATIC | Modifier.TRANSIENT)) == 0) {
          try {
            field.setAccessible(true);
            addNodes(field.get(node), children);
          } catch (IllegalAccessException e) {
            throw new IllegalStateException(e);
          }
        }
      }
    }
    return children;
  }

  private static void addNodes(@Nullable Object value, List<Object> nodes) {
    if (value == null || value instanceof Enum) {
      return;
    }
    if (value.getClass().getName().startsWith(PARSER)) {
      nodes.add(value);
    } else if (value instanceof Collection<?> items) {
      items.forEach(item -> addNodes(item, nodes));
    } else if (value instanceof Map<?, ?> map) {
      addNodes(map.entrySet(), nodes);
    } else if (value instanceof Map.Entry<?, ?> entry) {
      addNodes(Arrays.asList(entry.getKey(), entry.getValue()), nodes);
    } else if (value instanceof Object[] items) {
      addNodes(Arrays.asList(items), nodes);
    }
  }

  /**
   * Whether it or a node in it passes the test, leaving out what is in a node that ends the search.
   */
  static boolean has(Object node, Predicate<Object> test, Predicate<Object> ends) {
    return test.test(node)
        || (!ends.test(node)
            && childrenOf(node).stream().anyMatch(child -> has(child, test, ends)));
  }
}
