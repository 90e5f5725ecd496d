import dev.keepwarm.Codec;
import dev.keepwarm.Keepwarm;
import dev.keepwarm.WarmCache;
import java.time.Duration;

/** Runs from source on the released jars. It has no loader, and prints each value that is new to it. */
public class ReleasedReader {
  public static void main(String[] arguments) throws InterruptedException {
    WarmCache<String> cache =
        Keepwarm.builder().redis(arguments[0]).kafka(arguments[1]).namespace(arguments[2]).build()
            .cache("item", Codec.text()).keyPrefix(arguments[3]).ttl(Duration.parse(arguments[4])).readTimeout(Duration.ofMinutes(1)).build();
    for (String last = ""; ; Thread.sleep(20)) {
      String value = cache.get("old");
      if (!value.equals(last)) {
        System.out.println("read " + value);
      }
      last = value;
    }
  }
}
