package dev.keepwarm.worker.origin;

import static java.util.Objects.requireNonNull;

import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Flow;
import org.jspecify.annotations.Nullable;

/** Collects a response body, or hangs up and gives nothing once it passes a limit. */
final class LimitedBody implements HttpResponse.BodySubscriber<Optional<byte[]>> {
  private final HttpResponse.BodySubscriber<byte[]> bytes =
      HttpResponse.BodySubscribers.ofByteArray();
  private final CompletableFuture<Optional<byte[]>> body =
      bytes.getBody().thenApply(Optional::of).toCompletableFuture();
  private long left;
  private Flow.@Nullable Subscription subscription;

  LimitedBody(int maxBytes) {
    left = maxBytes;
  }

  @Override
  public CompletionStage<Optional<byte[]>> getBody() {
    return body;
  }

  @Override
  public void onSubscribe(Flow.Subscription subscription) {
    this.subscription = subscription;
    bytes.onSubscribe(subscription);
  }

  @Override
  public void onNext(List<ByteBuffer> buffers) {
    left -= buffers.stream().mapToLong(ByteBuffer::remaining).sum();
    if (left >= 0) {
      bytes.onNext(buffers);
    } else {
      body.complete(Optional.empty());
      requireNonNull(subscription).cancel();
    }
  }

  @Override
  public void onError(Throwable error) {
    bytes.onError(error);
  }

  @Override
  public void onComplete() {
    bytes.onComplete();
  }
}
