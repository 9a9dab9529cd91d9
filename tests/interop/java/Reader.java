import io.aeron.FragmentAssembler;
import io.aeron.Image;
import io.aeron.Subscription;
import io.aeron.logbuffer.FragmentHandler;
import io.aeron.logbuffer.Header;
import java.util.Arrays;
import org.agrona.DirectBuffer;

/** Checks every byte that a subscription delivers against {@link Messages}. */
final class Reader {
    final Subscription subscription;
    final FragmentHandler handler = new FragmentAssembler(this::compare);
    private final byte[] expected = new byte[Messages.MAX_LENGTH];
    private final byte[] actual = new byte[Messages.MAX_LENGTH];
    private boolean started;
    private int next;
    /** Kept for later, since the client swallows what a handler throws. */
    private String mismatch;

    Reader(Subscription subscription) {
        this.subscription = subscription;
    }

    void startAt(int sequence) {
        if (!started) {
            started = true;
            next = sequence;
        }
    }

    Image image() {
        Await.until(subscription.channel() + " has an image", subscription::isConnected);
        return subscription.imageAtIndex(0);
    }

    /** Reads all that is there, and returns the number of the next message. */
    int poll() {
        while (subscription.poll(handler, 256) > 0) {
            continue;
        }
        return received();
    }

    int received() {
        if (mismatch != null) {
            throw new AssertionError(mismatch);
        }
        return next;
    }

    private void compare(DirectBuffer buffer, int offset, int length, Header header) {
        int expectedLength = Messages.fill(next, expected);
        buffer.getBytes(offset, actual, 0, Math.min(length, actual.length));
        boolean same = length == expectedLength && Arrays.equals(expected, 0, length, actual, 0, length);
        if (!same && mismatch == null) {
            mismatch = "message %d differs: %d bytes of %d expected, ending at position %d"
                    .formatted(next, length, expectedLength, header.position());
        }
        next++;
    }
}
