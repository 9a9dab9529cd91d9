package example;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.aeron.Aeron;
import io.aeron.Subscription;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;
import skua.SkuaExtension;

@ExtendWith(SkuaExtension.class)
@Timeout(60)
class StreamTest {
    @Test
    void messagesCrossUdp(Aeron aeron) throws InterruptedException {
        List<String> messages = List.of("one", "two", "three");
        Subscription subscription = aeron.addSubscription("aeron:udp?endpoint=127.0.0.1:0", 7);
        Streams.await(() -> subscription.resolvedEndpoint() != null);

        Streams.send(aeron.addPublication("aeron:udp?endpoint=" + subscription.resolvedEndpoint(), 7), messages);

        assertEquals(messages, Streams.receive(subscription, messages.size()));
    }
}
