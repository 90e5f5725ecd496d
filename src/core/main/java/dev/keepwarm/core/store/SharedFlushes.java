package dev.keepwarm.core.store;

import io.lettuce.core.resource.NettyCustomizer;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.handler.flush.FlushConsolidationHandler;

/**
 * Sends the commands that are waiting on a connection in one write, where Lettuce would make one
 * for each. A command that is alone is not held back.
 */
record SharedFlushes(NettyCustomizer others) implements NettyCustomizer {
  @Override
  public void afterBootstrapInitialized(Bootstrap bootstrap) {
    others.afterBootstrapInitialized(bootstrap);
  }

  @Override
  public void afterChannelInitialized(Channel channel) {
    others.afterChannelInitialized(channel);
    channel
        .pipeline()
        .addFirst(
            new FlushConsolidationHandler(
                FlushConsolidationHandler.DEFAULT_EXPLICIT_FLUSH_AFTER_FLUSHES, true));
  }
}
