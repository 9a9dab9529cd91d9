import io.aeron.Publication;
import org.agrona.concurrent.UnsafeBuffer;

/** Offers the sequence of {@link Messages}. */
final class Writer {
    final Publication publication;
    private final UnsafeBuffer buffer = new UnsafeBuffer(new byte[Messages.MAX_LENGTH]);
    private int next;

    Writer(Publication publication) {
        this.publication = publication;
    }

    int sent() {
        return next;
    }

    /** Offers until `end` messages have gone in all, or the driver holds back. True at the end. */
    boolean offerUpTo(int end) {
        while (next < end) {
            long result = publication.offer(buffer, 0, Messages.fill(next, buffer.byteArray()));
            if (result == Publication.BACK_PRESSURED || result == Publication.NOT_CONNECTED) {
                return false;
            }
            if (result > 0) {
                next++;
            } else if (result != Publication.ADMIN_ACTION) {
                throw new AssertionError("offer " + next + " failed with " + result);
            }
        }
        return true;
    }

    /** Sends `count` more messages, and waits until each reader has checked them all. */
    void carry(int count, Reader... readers) {
        awaitJoin(readers);
        carryUpTo(next + count, readers);
    }

    void carryUpTo(int end, Reader... readers) {
        Await.until(end + " messages have arrived", () -> step(end, readers));
    }

    /** Does what can be done without waiting. True once all readers have `end` messages. */
    boolean step(int end, Reader... readers) {
        boolean done = offerUpTo(end);
        for (Reader reader : readers) {
            done &= reader.poll() == end;
        }
        return done;
    }

    /** Waits until the readers have images. One that is new expects what is sent from now on. */
    void awaitJoin(Reader... readers) {
        for (Reader reader : readers) {
            Await.until(reader.subscription.channel() + " has an image", reader.subscription::isConnected);
            reader.startAt(next);
        }
    }
}
