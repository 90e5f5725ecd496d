package dev.keepwarm.it.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.keepwarm.dev.Local;
import java.io.File;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;

/** Headless Chromium, which can reach nothing but loopback. */
public final class Browser implements AutoCloseable {
  public final ChromeDriver driver;

  public Browser(Path folder) {
    ChromeOptions options =
        new ChromeOptions()
            .setBinary(onPath("chromium"))
            .addArguments(
                "--headless",
                "--disable-gpu",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--hide-scrollbars",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                "--user-data-dir=" + folder.resolve("chromium"));
    if (System.getProperty("user.name").equals("root")) {
      options.addArguments("--no-sandbox");
    }
    driver =
        new ChromeDriver(
            new ChromeDriverService.Builder().usingDriverExecutable(onPath("chromedriver")).build(),
            options);
    view(1280, 800, "light");
  }

  private static File onPath(String program) {
    return new File(Local.run(List.of("sh", "-c", "command -v \"$0\"", program)).strip());
  }

  public void open(String token, int port) {
    driver.get(
        "http://me:" + URLEncoder.encode(token, UTF_8) + "@" + Local.HOST + ":" + port + "/");
  }

  public void view(int width, int height, String scheme) {
    driver.executeCdpCommand(
        "Emulation.setDeviceMetricsOverride",
        Map.of("width", width, "height", height, "deviceScaleFactor", 1, "mobile", width < 500));
    driver.executeCdpCommand(
        "Emulation.setEmulatedMedia",
        Map.of("features", List.of(Map.of("name", "prefers-color-scheme", "value", scheme))));
  }

  public Object run(String script) {
    return driver.executeScript(script);
  }

  public String text(String selector) {
    return (String)
        driver.executeScript("return document.querySelector(arguments[0]).innerText", selector);
  }

  /** Saves the whole page under {@code target/screenshots}. */
  public void photograph(String name, int width, String scheme) throws IOException {
    view(width, 600, scheme);
    view(width, ((Number) run("return document.documentElement.scrollHeight")).intValue(), scheme);
    Files.write(
        Files.createDirectories(Local.home().resolve("target/screenshots")).resolve(name + ".png"),
        driver.getScreenshotAs(OutputType.BYTES));
  }

  @Override
  public void close() {
    driver.quit();
  }
}
