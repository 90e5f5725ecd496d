package dev.keepwarm.worker.cli;

import dev.keepwarm.core.Text;
import java.io.PrintWriter;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;

/** Prints one line for each thing that {@code check} tests, and remembers whether any failed. */
final class Checklist {
  /** It works now, but will hurt later, or could not be tested. */
  static final class Warning extends Exception {
    private static final long serialVersionUID = 1;

    Warning(String message) {
      super(message, null, false, false);
    }

    static void ifSet(@Nullable String message) throws Warning {
      if (message != null) {
        throw new Warning(message);
      }
    }
  }

  private final PrintWriter out;
  private boolean failed;

  Checklist(PrintWriter out) {
    this.out = out;
  }

  /** Returns false if the test failed. */
  boolean step(String name, Callable<String> test) {
    try {
      out.println("ok      " + name + ": " + test.call());
    } catch (Warning e) {
      warn(name, e.getMessage());
    } catch (Exception e) {
      fail(name, e);
      return false;
    }
    return true;
  }

  void fail(String name, Exception cause) {
    failed = true;
    out.println("FAILED  " + name + ": " + Text.of(cause));
  }

  void warn(String name, @Nullable String message) {
    out.println("WARNING " + name + ": " + message);
  }

  int exitCode() {
    return failed ? 1 : 0;
  }
}
