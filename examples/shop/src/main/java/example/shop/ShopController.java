package example.shop;

import java.math.BigDecimal;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
class ShopController {
  private final Pages pages;
  private final Prices prices;

  ShopController(Pages pages, Prices prices) {
    this.pages = pages;
    this.prices = prices;
  }

  @GetMapping("/{tenant}/{locale}/products/{id}")
  ResponseEntity<Pages.Page> page(
      @PathVariable String tenant, @PathVariable String locale, @PathVariable long id) {
    return ResponseEntity.of(pages.page(tenant, locale, id));
  }

  @PutMapping("/{tenant}/prices/{id}")
  ResponseEntity<Void> setPrice(
      @PathVariable String tenant, @PathVariable long id, @RequestParam BigDecimal amount) {
    return ResponseEntity.status(
            prices.set(tenant, id, amount) ? HttpStatus.NO_CONTENT : HttpStatus.NOT_FOUND)
        .build();
  }
}
