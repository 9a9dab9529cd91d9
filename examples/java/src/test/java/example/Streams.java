package example;

import io.aeron.Publication;
import io.aeron.Subscription;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.agrona.ExpandableArrayBuffer;
import org.agrona.concurrent.IdleStrategy;
import org.agrona.concurrent.SleepingMillisIdleStrategy;

/** Sends and receives text. Nothing here knows which driver carries it. */
final class Streams {
    private Streams() {}

    static IdleStrategy nap() {
        return new SleepingMillisIdleStrategy(1);
    }

    /** A test's time-out interrupts the wait. */
    static void await(BooleanSupplier condition) throws InterruptedException {
        while (!condition.getAsBoolean()) {
            Thread.sleep(1);
        }
    }

    static void send(Publication publication, List<String> messages) throws InterruptedException {
        ExpandableArrayBuffer buffer = new ExpandableArrayBuffer();
        for (String message : messages) {
            int length = buffer.putStringAscii(0, message);
            await(() -> publication.offer(buffer, 0, length) > 0);
        }
    }

    static List<String> receive(Subscription subscription, int count) throws InterruptedException {
        List<String> messages = new ArrayList<>();
        await(() -> {
            subscription.poll((buffer, offset, length, header) -> messages.add(buffer.getStringAscii(offset)), count);
            return messages.size() >= count;
        });
        return messages;
    }
}
