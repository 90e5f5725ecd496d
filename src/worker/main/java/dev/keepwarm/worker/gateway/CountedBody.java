package dev.keepwarm.worker.gateway;

import java.util.concurrent.atomic.AtomicLong;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Request;
import org.jspecify.annotations.Nullable;

/**
 * A request whose body counts towards a budget as it arrives, since a chunked one does not say its
 * size.
 */
final class CountedBody extends Request.Wrapper {
  private final Budget budget;
  private final AtomicLong taken = new AtomicLong();

  CountedBody(Request request, Budget budget) {
    super(request);
    this.budget = budget;
  }

  @Override
  public Content.@Nullable Chunk read() {
    Content.Chunk chunk = super.read();
    if (chunk != null) {
      try {
        budget.take(chunk.remaining());
        taken.addAndGet(chunk.remaining());
      } catch (RefusedException full) {
        chunk.release();
        return Content.Chunk.from(full);
      }
    }
    return chunk;
  }

  void giveBack() {
    budget.giveBack(taken.getAndSet(0));
  }
}
