/** A small shop whose product pages are kept warm. */
@NullMarked
package example.shop;

import org.jspecify.annotations.NullMarked;
