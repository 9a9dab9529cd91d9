import static org.junit.jupiter.api.Assertions.assertEquals;

import io.aeron.Image;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The Java driver beside a group that Skua sends slices to. */
final class GroupSlicesTest extends Suite {
    private static final String GROUP = "aeron:udp?endpoint=239.1.1.1:4200|interface=127.0.0.1";
    /** The flags and the type of a group's slice. */
    private static final String SLICE = "meta l4proto udp @th,104,24 0x130b00";
    /** Long enough that a joiner is not overrun while its driver makes the image. */
    private static final String LONG_TERMS = "|term-length=16m";

    /** The number of the message that begins at each position. */
    private final NavigableMap<Long, Integer> sequences = new TreeMap<>();
    private Writer writer;
    private Reader member;

    @ParameterizedTest
    @ValueSource(strings = {"max", "min", "tagged,g:7"})
    void stockReceiverJoinsAMulticastGroupAndLosesNothing(String flowControl) {
        Driver stock = stock();
        writer = skua().publish(GROUP + LONG_TERMS + "|fc=" + flowControl);
        member = skua().subscribe(GROUP + "|gtag=7");
        awaitSlices();
        join(stock.subscribe(GROUP));
    }

    @Test
    void stockReceiverJoinsADynamicCastUnderLoss() {
        Driver stock = stock();
        writer = skua().publish(DYNAMIC + LONG_TERMS + "|fc=min");
        member = skua().subscribe(DYNAMIC);
        network.lose(2);
        awaitSlices();
        join(stock.subscribe(DYNAMIC));
    }

    @Test
    void stockReceiverJoinsAManualCast() {
        Driver stock = stock();
        writer = skua().publish(MANUAL + LONG_TERMS + "|fc=min");
        String late = "aeron:udp?endpoint=127.0.0.1:4001";
        writer.publication.addDestination(UNICAST);
        writer.publication.addDestination(late);
        member = skua().subscribe(UNICAST);
        awaitSlices();
        join(stock.subscribe(late));
    }

    /** The suite fails a driver that has logged an error or counted an invalid packet. */
    @Test
    void stockDriverWithOtherStreamsInTheGroupIsUndisturbed() {
        Driver stock = stock();
        Writer other = stock.publish(GROUP, Driver.STREAM + 1);
        Reader bystander = stock.subscribe(GROUP, Driver.STREAM + 1);
        writer = skua().publish(GROUP + LONG_TERMS);
        member = skua().subscribe(GROUP);
        awaitSlices();
        other.carry(Messages.ROUND, bystander);
    }

    private void awaitSlices() {
        network.watch(SLICE);
        writer.awaitJoin(member);
        Await.until("slices are sent", () -> {
            carry(Messages.ROUND, member);
            return network.watched() > 0;
        });
    }

    /** The stream goes on while the joiner connects, and must then reach it from its join position. */
    private void join(Reader joiner) {
        // However slow the joiner is, it must stay within reach of repairs.
        int last = writer.sent() + 8 * Messages.ROUND;
        Await.until("the stock receiver has an image", () -> {
            carry(writer.sent() < last ? 16 : 0, member);
            return joiner.subscription.isConnected();
        });
        Image image = joiner.image();
        joiner.startAt(firstMessageFrom(image));
        carry(Messages.ROUND, member, joiner);

        long slices = network.watched();
        carry(Messages.ROUND, member, joiner);
        assertEquals(writer.publication.position(), image.position());
        assertEquals(slices, network.watched());
    }

    /** An image may begin after the padding at a term's end, or amid the fragments of a message that it then skips. */
    private int firstMessageFrom(Image image) {
        long position = image.joinPosition();
        boolean beginsTerm = position % image.termBufferLength() == 0;
        return (beginsTerm ? sequences.floorEntry(position) : sequences.ceilingEntry(position)).getValue();
    }

    private void carry(int count, Reader... readers) {
        int end = writer.sent() + count;
        Await.until(end + " messages have arrived", () -> {
            while (writer.sent() < end && writer.offerUpTo(writer.sent() + 1)) {
                sequences.put(writer.publication.position(), writer.sent());
            }
            return writer.step(writer.sent(), readers) && writer.sent() == end;
        });
    }
}
