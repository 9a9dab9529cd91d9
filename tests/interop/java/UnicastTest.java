import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.aeron.ExclusivePublication;
import io.aeron.Image;
import io.aeron.status.PublicationErrorFrame;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** One stream from start to end, between Skua and the Java driver. */
final class UnicastTest extends Suite {
    @ParameterizedTest
    @CsvSource({
        "SKUA_SENDS, 127.0.0.1, 0", "SKUA_SENDS, 127.0.0.1, 3", "SKUA_SENDS, [::1], 3",
        "SKUA_RECEIVES, 127.0.0.1, 0", "SKUA_RECEIVES, 127.0.0.1, 3", "SKUA_RECEIVES, [::1], 3"
    })
    void carriesAllShapes(Direction direction, String host, int lossPercent) {
        String channel = "aeron:udp?endpoint=" + host + ":4000";
        Driver sender = sender(direction);
        carryAllShapes(lossPercent, sender.publish(channel), receiver(direction).subscribe(channel));
        assertTrue(lossPercent == 0 || sender.read(Counter.RETRANSMITS_SENT) > 0);
    }

    @BothWays
    void longTermsAndWideWindowsCarryLargeBatches(Direction direction) {
        String channel = UNICAST + "|term-length=2m|so-rcvbuf=1m|rcv-wnd=1m";
        Writer writer = sender(direction).publish(channel);
        Reader reader = receiver(direction).subscribe(channel);
        carryAllShapes(0, writer, reader);
        carryAllShapes(3, writer, reader);
    }

    @BothWays
    void senderChoosesTheMtu(Direction direction) {
        Reader reader = receiver(direction).subscribe(UNICAST);
        carryAllShapes(3, sender(direction).publish(UNICAST + "|mtu=4k"), reader);
        assertEquals(4096, reader.image().mtuLength());
    }

    @BothWays
    void streamsShareAnEndpoint(Direction direction) {
        Driver sender = sender(direction);
        Driver receiver = receiver(direction);
        Writer first = sender.publish(UNICAST, 1);
        Writer second = sender.publish(UNICAST, 2);
        Reader firstReader = receiver.subscribe(UNICAST, 1);
        Reader secondReader = receiver.subscribe(UNICAST, 2);
        int end = 4 * Messages.ROUND;
        Await.until("both have arrived", () -> first.step(end, firstReader) & second.step(end, secondReader));
    }

    @BothWays
    void initialPositionHoldsWhileTermIdsWrap(Direction direction) {
        String position = "|init-term-id=2147483640|term-id=2147483645|term-offset=4096|term-length=64k";
        Reader reader = receiver(direction).subscribe(UNICAST);
        carryAllShapes(3, sender(direction).publish(UNICAST + position), reader);
        assertEquals(5L * TERM_LENGTH + 4096, reader.image().joinPosition());
    }

    @BothWays
    void staticWindowBoundsTheSender(Direction direction) {
        Driver sender = sender(direction);
        Writer writer = sender.publish(UNICAST);
        Reader reader = receiver(direction).subscribe(UNICAST + "|cc=static|rcv-wnd=8k");
        Await.until("the publication is connected", writer.publication::isConnected);
        sender.await(Counter.SENDER_LIMIT, 1);
        assertEquals(8192, sender.read(Counter.SENDER_LIMIT));
        writer.carry(Messages.ROUND, reader);
    }

    @BothWays
    void cubicMeasuresTheRoundTripAndSurvivesLoss(Direction direction) {
        // The Java driver reads this setting once, when the first image needs it.
        System.setProperty("aeron.CubicCongestionControl.measureRtt", "true");
        Driver receiver = receiver(direction, "aeron.CubicCongestionControl.measureRtt=true");
        Writer writer = sender(direction).publish(UNICAST);
        Reader reader = receiver.subscribe(UNICAST + "|cc=cubic");
        writer.carry(Messages.ROUND, reader);
        receiver.await(Counter.CUBIC_ROUND_TRIP, 1);
        network.lose(3);
        writer.carry(2 * Messages.ROUND, reader);
    }

    @BothWays
    void endOfStreamFollowsTheLastMessage(Direction direction) {
        Writer writer = sender(direction).publish(UNICAST);
        Reader reader = receiver(direction).subscribe(UNICAST);
        writer.awaitJoin(reader);
        Image image = reader.image();
        Await.until("all is offered", () -> writer.offerUpTo(100));

        writer.publication.close();
        Await.until("the image has closed", () -> reader.poll() == 100 && image.isClosed());
        assertTrue(image.isEndOfStream());
        assertFalse(image.isPublicationRevoked());
    }

    @BothWays
    void revokingEndsTheImageWithDataUnread(Direction direction) {
        Writer writer = sender(direction).publish(UNICAST);
        Reader reader = receiver(direction).subscribe(UNICAST);
        writer.carry(Messages.ROUND, reader);
        Image image = reader.image();
        Await.until("more is offered", () -> writer.offerUpTo(Messages.ROUND + 100));

        ((ExclusivePublication) writer.publication).revoke();
        Await.until("the image has closed", image::isClosed);
        assertTrue(image.isPublicationRevoked());
    }

    @BothWays
    void rejectionReachesThePublisher(Direction direction) {
        AtomicReference<PublicationErrorFrame> frame = new AtomicReference<>();
        Driver sender = sender(direction);
        sender.expectError("not today");
        Writer writer = new Writer(sender
                .connect(context -> context.publicationErrorFrameHandler(error -> frame.set(error.clone())))
                .addExclusivePublication(UNICAST, Driver.STREAM));
        Reader reader = receiver(direction).subscribe(UNICAST + "|gtag=77");
        writer.carry(Messages.ROUND, reader);

        reader.image().reject("not today");
        Await.until("the publisher has been told", () -> frame.get() != null);
        assertEquals("not today", frame.get().errorMessage());
        assertEquals(77, frame.get().groupTag());
        assertEquals(writer.publication.sessionId(), frame.get().sessionId());
        Await.until("the publication is disconnected", () -> !writer.publication.isConnected());
    }
}
