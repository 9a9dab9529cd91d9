import static org.junit.jupiter.api.Assertions.assertEquals;

import io.aeron.Aeron;
import io.aeron.archive.Archive;
import io.aeron.archive.client.AeronArchive;
import io.aeron.archive.client.ReplicationParams;
import io.aeron.archive.codecs.RecordingSignal;
import io.aeron.archive.codecs.SourceLocation;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** One of Aeron's Archives copies recordings from another. */
final class ReplicationTest extends Suite {
    private static final int COPIES = 40;
    private static final List<RecordingSignal> ALL_SIGNALS = List.of(RecordingSignal.REPLICATE,
            RecordingSignal.EXTEND, RecordingSignal.SYNC, RecordingSignal.REPLICATE_END, RecordingSignal.STOP);

    private final List<RecordingSignal> signals = new ArrayList<>();

    /** Archive misses a replay that ends before its conductor has looked for the image. */
    @ParameterizedTest
    @CsvSource({"true, true", "true, false", "false, true"})
    void shortStoppedRecordingGivesEverySignalEachTime(boolean isSourceSkua, boolean isCopySkua) {
        Driver source = isSourceSkua ? skua() : stock();
        Driver copy = isCopySkua ? skua() : stock();
        try (Archive sourceArchive = Archive.launch(Archives.server(source, 8010).segmentFileLength(TERM_LENGTH));
                Archive copyArchive = Archive.launch(Archives.server(copy, 8020).segmentFileLength(TERM_LENGTH));
                AeronArchive sourceClient = connect(sourceArchive, source);
                AeronArchive copyClient = connect(copyArchive, copy)) {
            record(source, sourceClient);
            for (int i = 0; i < COPIES; i++) {
                signals.clear();
                copyClient.replicate(0, sourceArchive.context().controlStreamId(),
                        sourceArchive.context().controlChannel(), new ReplicationParams());
                awaitSignals(copyClient, List.of(RecordingSignal.REPLICATE_END, RecordingSignal.STOP));
                assertEquals(ALL_SIGNALS.stream().sorted().toList(), signals.stream().sorted().toList(), "copy " + i);
            }
            assertEquals(0, sourceArchive.context().errorCounter().get(), "errors in the source");
            assertEquals(0, copyArchive.context().errorCounter().get(), "errors in the copy");
        }
    }

    private AeronArchive connect(Archive archive, Driver driver) {
        return AeronArchive.connect(Archives.client(archive.context().controlChannel(), Archives.ANY_PORT)
                .aeron(driver.client())
                .recordingSignalConsumer((session, request, recording, subscription, position, signal) ->
                        signals.add(signal)));
    }

    private void record(Driver driver, AeronArchive client) {
        client.startRecording("aeron:ipc", Driver.STREAM, SourceLocation.LOCAL);
        Writer writer = driver.publish("aeron:ipc");
        awaitSignals(client, List.of(RecordingSignal.START));
        Await.until("all is recorded",
                () -> writer.offerUpTo(10) && client.getRecordingPosition(0) == writer.publication.position());
        writer.publication.close();
        Await.until("the recording has stopped", () -> client.getStopPosition(0) != Aeron.NULL_VALUE);
    }

    private void awaitSignals(AeronArchive client, List<RecordingSignal> wanted) {
        Await.until(wanted + " have come", () -> {
            client.pollForRecordingSignals();
            return signals.containsAll(wanted);
        });
    }
}
