package dev.keepwarm.it.support;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import org.junit.jupiter.api.Tag;

/**
 * Marks a test that needs the machine alone, most often because it judges whether something
 * happened before a TTL ran out. These run in a JVM of their own, after the tests that keep the
 * processors busy.
 */
@Retention(RetentionPolicy.RUNTIME)
@Tag("real-time")
public @interface RealTime {}
