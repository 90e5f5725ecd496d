/**
 * Real servers on loopback, for the demo, {@code keepwarm dev}, the tests and the benchmarks. Not
 * API.
 */
@NullMarked
package dev.keepwarm.dev;

import org.jspecify.annotations.NullMarked;
