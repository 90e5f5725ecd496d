/** Benchmarks. docs/benchmarks.md gives each one's method. */
@NullMarked
package dev.keepwarm.bench;

import org.jspecify.annotations.NullMarked;
