import static org.junit.jupiter.api.Assertions.assertEquals;

import io.aeron.Image;
import io.aeron.Publication;
import io.aeron.logbuffer.ControlledFragmentHandler.Action;
import io.aeron.logbuffer.FragmentHandler;
import java.util.ArrayList;
import java.util.List;
import org.agrona.concurrent.UnsafeBuffer;

/** A subscriber that moves its own position beyond what has arrived. */
final class PositionTest extends Suite {
    private static final int FRAME_LENGTH = 128;
    /** More than the three terms of the log. */
    private static final int SENT = 2100;

    private final UnsafeBuffer message = new UnsafeBuffer(new byte[FRAME_LENGTH - 32]);
    private final List<Integer> received = new ArrayList<>();
    private final FragmentHandler handler = (buffer, offset, length, header) -> received.add(buffer.getInt(offset));

    @BothWays
    void seesNoEarlierLapAndThenWhatIsSentThere(Direction direction) {
        Publication publication = sender(direction).publish(UNICAST).publication;
        Image image = receiver(direction).subscribe(UNICAST).image();
        for (int i = 0; i < SENT; i++) {
            offer(publication, image, i);
        }
        Await.until("all has arrived", () -> image.poll(handler, 256) == 0 && received.size() == SENT);
        received.clear();

        long termEnd = (image.position() / TERM_LENGTH + 1) * TERM_LENGTH;
        for (long position = image.position(); position <= termEnd; position += 32) {
            assertEquals(position, image.controlledPeek(position, (b, o, l, h) -> Action.CONTINUE, Long.MAX_VALUE));
        }
        image.position(image.position() + 2 * FRAME_LENGTH);
        assertEquals(0, image.poll(handler, 256));

        for (int i = SENT; i < SENT + 4; i++) {
            offer(publication, image, i);
        }
        Await.until("the rest has arrived", () -> image.poll(handler, 256) == 0 && received.size() >= 2);
        assertEquals(List.of(SENT + 2, SENT + 3), received);
    }

    private void offer(Publication publication, Image image, int number) {
        message.putInt(0, number);
        Await.until("message " + number + " is taken", () -> {
            image.poll(handler, 256);
            return publication.offer(message) > 0;
        });
    }
}
