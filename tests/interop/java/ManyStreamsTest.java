import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.aeron.Aeron;
import io.aeron.ExclusivePublication;
import io.aeron.Publication;
import io.aeron.Subscription;
import io.aeron.logbuffer.FragmentHandler;
import io.aeron.logbuffer.Header;
import io.aeron.protocol.DataHeaderFlyweight;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.function.IntToLongFunction;
import java.util.function.LongFunction;
import java.util.stream.IntStream;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;

/** Each end of 2,000 streams is taken over and killed again and again, while all of them carry data. */
final class ManyStreamsTest extends Suite {
    private static final int STREAMS = 2000;
    private static final int ROUNDS = 10;
    private static final int MESSAGE_LENGTH = 992;
    /** How far a publisher may be ahead of its fastest subscriber, which bounds the work of the test. */
    private static final int MESSAGES_IN_FLIGHT = 2;
    /** How many messages fill the window of a receiver, which is half a term. */
    private static final int WINDOW_MESSAGES = TERM_LENGTH / 2 / (MESSAGE_LENGTH + DataHeaderFlyweight.HEADER_LENGTH);
    private static final String SHORT_TERMS = "|term-length=64k";
    private static final String GROUP = "aeron:udp?control=127.0.0.1:4100|control-mode=dynamic";

    private final UnsafeBuffer message = new UnsafeBuffer(new byte[MESSAGE_LENGTH]);
    private final List<Stream> streams = new ArrayList<>();
    private final AtomicInteger imagesGained = new AtomicInteger();
    private final AtomicInteger imagesLost = new AtomicInteger();

    /** Checks that it gets each message of its stream once, and in order. */
    private static final class Member implements FragmentHandler {
        final Subscription subscription;
        boolean isPaused;
        int received;

        Member(Subscription subscription) {
            this.subscription = subscription;
        }

        @Override
        public void onFragment(DirectBuffer buffer, int offset, int length, Header header) {
            assertEquals(MESSAGE_LENGTH, length);
            for (int at = 0; at < length; at += Long.BYTES) {
                if (buffer.getLong(offset + at) != word(header.streamId(), received, at)) {
                    throw new AssertionError("stream %d has %x where message %d should have %x".formatted(
                            header.streamId(), buffer.getLong(offset + at), received,
                            word(header.streamId(), received, at)));
                }
            }
            received++;
        }
    }

    private final class Stream {
        final ExclusivePublication publication;
        final List<Member> members;
        int sent;

        Stream(ExclusivePublication publication, List<Member> members) {
            this.publication = publication;
            this.members = members;
        }

        /** Polls, and offers up to message `end`. True once every member that reads has had them all. */
        boolean step(int end) {
            int fastest = 0;
            int slowest = sent;
            for (Member member : members) {
                if (!member.isPaused) {
                    member.subscription.poll(member, Integer.MAX_VALUE);
                    fastest = Math.max(fastest, member.received);
                    slowest = Math.min(slowest, member.received);
                }
            }
            assertTrue(publication.isConnected(), () -> this + " is not connected");
            while (sent < Math.min(end, fastest + MESSAGES_IN_FLIGHT) && offer()) {
                sent++;
            }
            return slowest >= end;
        }

        private boolean offer() {
            for (int at = 0; at < MESSAGE_LENGTH; at += Long.BYTES) {
                message.putLong(at, word(publication.streamId(), sent, at));
            }
            long result = publication.offer(message);
            if (result < 0 && result != Publication.BACK_PRESSURED && result != Publication.ADMIN_ACTION) {
                throw new AssertionError(this + ": " + Publication.errorString(result));
            }
            return result > 0;
        }

        @Override
        public String toString() {
            return "stream " + publication.streamId() + " after " + sent + " messages";
        }
    }

    private static long word(int stream, int sequence, int offset) {
        return (long) stream << 48 | (long) sequence << 16 | offset;
    }

    @Test
    void unicastStreamsSurviveTakeOversAndKillsOfEachEnd() {
        SkuaDriver sender = skuaWithDefaults();
        SkuaDriver receiver = skuaWithDefaults();
        open(sender, UNICAST + SHORT_TERMS, List.of(receiver), i -> UNICAST);

        replaceAgainAndAgain(sender, receiver);
        assertNothingIsMissing();
    }

    @Test
    void aGroupWaitsForItsSlowestThroughTakeOversAndKillsOfEachEnd() {
        SkuaDriver sender = skuaWithDefaults();
        SkuaDriver receiver = skuaWithDefaults();
        open(sender, GROUP + "|fc=min" + SHORT_TERMS, List.of(skuaWithDefaults(), receiver),
                i -> "aeron:udp?control=127.0.0.1:4100|endpoint=127.0.0.1:" + (4000 + i));

        // One member of every hundredth stream reads nothing, while its publisher offers all it can.
        List<Stream> held = IntStream.range(0, STREAMS / 100).mapToObj(i -> streams.get(100 * i + 99)).toList();
        held.forEach(stream -> stream.members.get(1).isPaused = true);
        carry(held, WINDOW_MESSAGES);
        replaceAgainAndAgain(sender, receiver);
        for (Stream stream : held) {
            assertEquals(WINDOW_MESSAGES, stream.members.get(0).received, () -> stream + " did not wait");
            stream.members.get(1).isPaused = false;
        }
        carry(held, 8 * WINDOW_MESSAGES);
        assertNothingIsMissing();
    }

    private void open(Driver sender, String channel, List<Driver> receivers, IntFunction<String> channelOf) {
        List<List<Subscription>> subscriptions = new ArrayList<>();
        for (Driver receiver : receivers) {
            Aeron client = receiver.connect(context -> context
                    .availableImageHandler(image -> imagesGained.incrementAndGet())
                    .unavailableImageHandler(image -> imagesLost.incrementAndGet()));
            String uri = channelOf.apply(subscriptions.size());
            subscriptions.add(addAll(stream -> client.asyncAddSubscription(uri, stream), client::getSubscription));
        }
        Aeron client = sender.client();
        List<ExclusivePublication> publications =
                addAll(stream -> client.asyncAddExclusivePublication(channel, stream), client::getExclusivePublication);
        for (int i = 0; i < STREAMS; i++) {
            int index = i;
            streams.add(new Stream(
                    publications.get(i), subscriptions.stream().map(all -> new Member(all.get(index))).toList()));
        }
        Await.until("every stream is connected", () -> imagesGained.get() >= STREAMS * receivers.size()
                && publications.stream().allMatch(Publication::isConnected));
    }

    /** Adds a resource for each stream, a hundred at a time. */
    private static <T> List<T> addAll(IntToLongFunction add, LongFunction<T> find) {
        List<T> all = new ArrayList<>();
        while (all.size() < STREAMS) {
            for (long id : IntStream.rangeClosed(all.size() + 1, all.size() + 100).mapToLong(add).toArray()) {
                Await.until("the driver has answered", () -> find.apply(id) != null);
                all.add(find.apply(id));
            }
        }
        return all;
    }

    private void replaceAgainAndAgain(SkuaDriver sender, SkuaDriver receiver) {
        for (int round = 0; round < ROUNDS; round++) {
            for (SkuaDriver driver : List.of(receiver, sender)) {
                replaceUnderLoad(driver, SkuaDriver::takeOver);
                replaceUnderLoad(driver, SkuaDriver::crashAndRecover);
            }
        }
    }

    private void replaceUnderLoad(SkuaDriver driver, Consumer<SkuaDriver> replace) {
        CompletableFuture<Void> replaced = CompletableFuture.runAsync(() -> replace.accept(driver));
        try {
            Await.until("the driver is replaced", () -> {
                streams.forEach(stream -> stream.step(stream.sent + 1));
                return replaced.isDone();
            });
        } finally {
            replaced.join();
        }
        carry(streams.stream().filter(stream -> stream.members.stream().noneMatch(m -> m.isPaused)).toList(), 1);
        assertNoImageCameOrWent();
    }

    private void carry(List<Stream> some, int count) {
        int[] ends = some.stream().mapToInt(stream -> stream.sent + count).toArray();
        Await.until("every stream has moved on", () -> {
            assertNoImageCameOrWent();
            return IntStream.range(0, ends.length).filter(i -> !some.get(i).step(ends[i])).count() == 0;
        });
    }

    private void assertNoImageCameOrWent() {
        assertEquals(STREAMS * streams.get(0).members.size(), imagesGained.get(), "images that came");
        assertEquals(0, imagesLost.get(), "images that went");
    }

    private void assertNothingIsMissing() {
        carry(streams, 1);
        for (Stream stream : streams) {
            for (Member member : stream.members) {
                assertEquals(stream.sent, member.received, stream::toString);
                assertEquals(stream.publication.position(), member.subscription.imageAtIndex(0).position());
            }
        }
    }
}
