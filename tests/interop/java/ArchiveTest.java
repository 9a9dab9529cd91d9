import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import io.aeron.archive.Archive;
import io.aeron.archive.client.AeronArchive;
import io.aeron.archive.client.ReplayMerge;
import io.aeron.archive.codecs.SourceLocation;
import io.aeron.archive.status.RecordingPos;
import org.agrona.CloseHelper;
import org.agrona.concurrent.status.CountersReader;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Aeron's Archive on one skuad and its user on another, both with default lengths and windows. */
class ArchiveTest extends Suite {
    /** More than a default term. */
    private static final int RECORDED = 40 * Messages.ROUND;

    private Driver home;
    private Driver away;
    private Archive archive;
    private AeronArchive client;

    @BeforeEach
    void start() {
        home = skuaWithDefaults();
        away = skuaWithDefaults();
        archive = Archive.launch(Archives.server(home, 8010));
        client = AeronArchive.connect(
                Archives.client(archive.context().controlChannel(), Archives.ANY_PORT).aeron(away.client()));
    }

    @AfterEach
    void stop() {
        long errors = archive.context().errorCounter().get();
        CloseHelper.closeAll(client, archive);
        assertEquals(0, errors, "errors in the archive");
    }

    @Test
    void remoteStreamIsRecordedAndReplayedByteForByte() {
        client.startRecording(UNICAST, Driver.STREAM, SourceLocation.REMOTE);
        Writer writer = away.publish(UNICAST);
        long recording = record(writer);

        String channel = "aeron:udp?endpoint=127.0.0.1:4001";
        Reader reader = new Reader(client.replay(recording, 0, writer.publication.position(), channel, 2));
        Await.until("the replay is complete", () -> reader.poll() == RECORDED);
    }

    @Test
    void replayMergesIntoTheLiveStream() {
        Writer writer = home.publish(DYNAMIC + "|ssc=true|fc=min");
        String session = "|session-id=" + writer.publication.sessionId();
        client.startRecording(DYNAMIC + session, Driver.STREAM, SourceLocation.LOCAL);
        long recording = record(writer);

        Reader reader = away.subscribe(MANUAL + session);
        String live = "aeron:udp?endpoint=127.0.0.1:4001|control=127.0.0.1:4100";
        try (ReplayMerge merge = new ReplayMerge(reader.subscription, client, "aeron:udp?" + session.substring(1),
                Archives.ANY_PORT, live, recording, 0)) {
            Await.until("the replay has merged", () -> {
                writer.offerUpTo(writer.sent() + 1);
                while (merge.poll(reader.handler, 256) > 0) {
                    reader.received();
                }
                assertFalse(merge.hasFailed(), merge::toString);
                return merge.isMerged();
            });
        }
        writer.carryUpTo(writer.sent() + 4 * Messages.ROUND, reader);
    }

    /** Sends until the archive holds the first messages, and returns the recording's id. */
    private long record(Writer writer) {
        CountersReader counters = home.client().countersReader();
        int session = writer.publication.sessionId();
        long archiveId = client.archiveId();
        Await.until("recording has begun", () -> RecordingPos.findCounterIdBySession(counters, session, archiveId) >= 0);
        int counter = RecordingPos.findCounterIdBySession(counters, session, archiveId);
        Await.until("all is recorded",
                () -> writer.offerUpTo(RECORDED) && counters.getCounterValue(counter) == writer.publication.position());
        return RecordingPos.getRecordingId(counters, counter);
    }
}
