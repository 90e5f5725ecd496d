package dev.keepwarm.it.oracle;

import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The generator writes PostgreSQL's SQL, which is turned into the others' where they differ. */
enum Dialect {
  POSTGRES,
  MARIADB,
  MYSQL;

  private static final Pattern QUOTED = Pattern.compile("'(?:[^']|'')*'|\"([^\"]*)\"");
  private static final Pattern CAST = Pattern.compile("::(text|int)\\b");

  /** Each pattern is followed by its replacement. */
  private static final List<String> FORMS =
      List.of(
          "\\(select from ", "(select 1 from ",
          " is not distinct from ", " <=> ",
          "\\bconcat\\(", "concat_ws('', ",
          "\\bmd5\\(", "crc32(",
          "\\bfull join", "left join",
          "(not )?materialized ", "",
          " nulls last", "",
          " between symmetric ", " between ",
          "fetch first (\\d+) rows only", "limit $1",
          "(?<!limit \\d{1,2}) offset ", " limit 9999 offset ",
          "rollup \\(([^()]*)\\)", "$1 with rollup",
          "insert into (.*) on conflict do nothing", "insert ignore into $1",
          "^update ", "update ignore ");

  boolean isMySql() {
    return this != POSTGRES;
  }

  /** What it cannot turn is left for the server to refuse. */
  String of(String sql) {
    if (this == POSTGRES) {
      return sql;
    }
    String own =
        QUOTED
            .matcher(sql)
            .replaceAll(
                found ->
                    Matcher.quoteReplacement(
                        found.group(1) == null
                            ? found.group().replace("\\", "\\\\")
                            : "`" + found.group(1) + "`"));
    for (int i = 0; i < FORMS.size(); i += 2) {
      own = own.replaceAll(FORMS.get(i), FORMS.get(i + 1));
    }
    for (Matcher cast = CAST.matcher(own); cast.find(); cast = CAST.matcher(own)) {
      int start = startOfOperand(own, cast.start());
      own =
          "%scast(%s as %s)%s"
              .formatted(
                  own.substring(0, start),
                  own.substring(start, cast.start()),
                  cast.group(1).equals("text") ? "char" : "signed",
                  own.substring(cast.end()));
    }
    return own;
  }

  private static int startOfOperand(String sql, int end) {
    int depth = 0;
    boolean quoted = false;
    int at = end - 1;
    for (; at >= 0; at--) {
      char c = sql.charAt(at);
      quoted ^= c == '`';
      depth += c == ')' ? 1 : c == '(' ? -1 : 0;
      if (!quoted && (depth < 0 || (depth == 0 && c == ' '))) {
        break;
      }
    }
    return at + 1;
  }
}
