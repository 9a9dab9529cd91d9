import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.aeron.Image;
import io.aeron.Publication;
import io.aeron.Subscription;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import org.agrona.concurrent.UnsafeBuffer;

/** The options that decide what a subscription gets, between Skua and the Java driver. */
final class SubscriptionTest extends Suite {
    @BothWays
    void sessionFilterAdmitsOneSession(Direction direction) {
        Driver sender = sender(direction);
        Reader reader = receiver(direction).subscribe(UNICAST + "|session-id=5002");
        Writer unwanted = sender.publish(UNICAST + "|session-id=5001");
        sender.publish(UNICAST + "|session-id=5002").carry(Messages.ROUND, reader);
        assertEquals(1, reader.subscription.imageCount());
        assertFalse(unwanted.publication.isConnected());
    }

    @BothWays
    void sessionLimitTurnsTheNextSessionAway(Direction direction) {
        Driver sender = sender(direction);
        Driver receiver = receiver(direction, "aeron.driver.stream.session.limit=1");
        receiver.expectError("session limit");
        Reader reader = receiver.subscribe(UNICAST);
        Writer first = sender.publish(UNICAST);
        first.carry(Messages.ROUND, reader);

        Writer second = sender.publish(UNICAST);
        Await.until("the receiver has refused", () -> !receiver.loggedErrors().isEmpty());
        first.carry(Messages.ROUND, reader);
        assertFalse(second.publication.isConnected());
    }

    @BothWays
    void unreliableStreamSkipsItsGapsWithoutNaks(Direction direction) {
        Driver receiver = receiver(direction);
        Subscription subscription = receiver.subscribe(UNICAST + "|reliable=false").subscription;
        Writer writer = sender(direction).publish(UNICAST);
        network.lose(3);
        Await.until("the subscriber has reached the end", () -> {
            subscription.poll((buffer, offset, length, header) -> {}, Integer.MAX_VALUE);
            return writer.offerUpTo(4 * Messages.ROUND)
                    && subscription.isConnected()
                    && subscription.imageAtIndex(0).position() == writer.publication.position();
        });
        assertTrue(receiver.read(Counter.GAP_FILLS) > 0);
        assertEquals(0, receiver.read(Counter.NAKS_SENT));
    }

    @BothWays
    void onlyARejoiningSubscriptionTakesALostSessionBack(Direction direction) {
        Driver sender = sender(direction);
        Driver receiver = receiver(direction, "aeron.image.liveness.timeout=1s");
        Reader once = receiver.subscribe(UNICAST + "|rejoin=false", 1);
        Reader again = receiver.subscribe(UNICAST + "|rejoin=true", 2);
        sender.publish(UNICAST, 1).carry(Messages.ROUND, once);
        Writer writer = sender.publish(UNICAST, 2);
        writer.carry(Messages.ROUND, again);

        network.drop("meta l4proto udp");
        Await.until("both images have gone", () -> once.subscription.hasNoImages() && again.subscription.hasNoImages());
        network.heal();
        writer.carry(Messages.ROUND, again);
        sender.await(Counter.HEARTBEATS_SENT, sender.read(Counter.HEARTBEATS_SENT) + 6);
        assertTrue(once.subscription.hasNoImages());
    }

    @BothWays
    void untetheredSubscriberIsCutOffAndComesBack(Direction direction) {
        Driver receiver = receiver(
                direction, "aeron.untethered.window.limit.timeout=200ms", "aeron.untethered.resting.timeout=200ms");
        Reader steady = receiver.subscribe(UNICAST);
        Reader stalled = receiver.subscribe(UNICAST + "|tether=false");
        Writer writer = sender(direction).publish(UNICAST);
        Image first = stalled.image();

        writer.carry(2 * Messages.ROUND, steady);
        assertTrue(first.isClosed());
        assertTrue(stalled.image().joinPosition() > 0);
    }

    @BothWays
    void remoteSubscriberJoinsAStreamThatASpyHasKeptGoing(Direction direction) {
        Driver sender = sender(direction);
        Reader spy = sender.subscribe("aeron-spy:" + UNICAST);
        Writer writer = sender.publish(UNICAST + "|ssc=true");
        writer.carry(Messages.ROUND, spy);
        sender.await(Counter.SENDER_POSITION, writer.publication.position());

        Reader remote = receiver(direction).subscribe(UNICAST);
        writer.awaitJoin(remote);
        // Until the sender has heard from the receiver, it skips whatever the spy has read.
        sender.await(Counter.STATUS_MESSAGES_RECEIVED, sender.read(Counter.STATUS_MESSAGES_RECEIVED) + 2);
        writer.carry(Messages.ROUND, spy, remote);
    }

    @BothWays
    void wildcardPortComesFromTheRange(Direction direction) {
        Reader reader = receiver(direction, "aeron.receiver.wildcard.port.range=4500 4501")
                .subscribe("aeron:udp?endpoint=127.0.0.1:0");
        Await.until("the port is known", () -> reader.subscription.resolvedEndpoint() != null);
        String endpoint = reader.subscription.resolvedEndpoint();
        assertTrue(endpoint.matches("127.0.0.1:450[01]"), endpoint);
        sender(direction).publish("aeron:udp?endpoint=" + endpoint).carry(Messages.ROUND, reader);
    }

    @BothWays
    void tagsNameAnEndpointAndASession(Direction direction) {
        Driver sender = sender(direction);
        Driver receiver = receiver(direction);
        Writer named = sender.publish(UNICAST + "|tags=1,2", 1);
        named.carry(Messages.ROUND, receiver.subscribe(UNICAST + "|tags=3", 1));

        Reader reader = receiver.subscribe("aeron:udp?tags=3", 2);
        sender.publish("aeron:udp?tags=1|session-id=tag:2", 2).carry(Messages.ROUND, reader);
        assertNotNull(reader.subscription.imageBySessionId(named.publication.sessionId()));
    }

    @BothWays
    void timestampsRiseAlongThePath(Direction direction) {
        // The Java driver has no media timestamps.
        boolean media = direction == Direction.SKUA_RECEIVES;
        Subscription subscription = receiver(direction)
                .subscribe(UNICAST + "|channel-rcv-ts-offset=8" + (media ? "|media-rcv-ts-offset=0" : ""))
                .subscription;
        Publication publication = sender(direction).publish(UNICAST + "|channel-snd-ts-offset=reserved").publication;

        List<Long> times = new ArrayList<>(List.of(epochNs()));
        Await.until("the message is offered", () -> publication.offer(new UnsafeBuffer(new byte[16])) > 0);
        Await.until("it has arrived", () -> subscription.poll((buffer, offset, length, header) -> {
            times.add(header.reservedValue());
            if (media) {
                times.add(buffer.getLong(offset));
            }
            times.add(buffer.getLong(offset + 8));
        }, 1) > 0);
        times.add(epochNs());

        // The Java driver's clock is an estimate that may be a few milliseconds out.
        for (int i = 1; i < times.size(); i++) {
            assertTrue(times.get(i) > times.get(i - 1) - 20_000_000, times::toString);
        }
    }

    private static long epochNs() {
        return ChronoUnit.NANOS.between(Instant.EPOCH, Instant.now());
    }
}
