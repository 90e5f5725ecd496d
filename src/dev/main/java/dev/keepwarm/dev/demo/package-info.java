/** Three caches side by side, under the same traffic. */
@NullMarked
package dev.keepwarm.dev.demo;

import org.jspecify.annotations.NullMarked;
