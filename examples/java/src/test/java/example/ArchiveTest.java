package example;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.aeron.CommonContext;
import io.aeron.Publication;
import io.aeron.Subscription;
import io.aeron.archive.Archive;
import io.aeron.archive.ArchiveThreadingMode;
import io.aeron.archive.client.AeronArchive;
import io.aeron.driver.MediaDriver;
import java.io.File;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import skua.ArchivingSkuaDriver;

@Timeout(60)
class ArchiveTest {
    static MediaDriver.Context driverContext() {
        return new MediaDriver.Context()
                .aeronDirectoryName(CommonContext.generateRandomDirName())
                .ipcTermBufferLength(1 << 20)
                .dirDeleteOnShutdown(true);
    }

    static Archive.Context archiveContext(File folder) {
        return new Archive.Context()
                .archiveDir(new File(folder, "archive"))
                .controlChannelEnabled(false)
                .archiveClientContext(new AeronArchive.Context().controlResponseChannel("aeron:udp?endpoint=127.0.0.1:0"))
                .replicationChannel("aeron:udp?endpoint=127.0.0.1:0")
                .segmentFileLength(1 << 20)
                .threadingMode(ArchiveThreadingMode.SHARED)
                .idleStrategySupplier(Streams::nap);
    }

    @Test
    void aRecordingIsReplayed(@TempDir File folder) throws InterruptedException {
        List<String> messages = List.of("one", "two", "three");
        try (ArchivingSkuaDriver driver = ArchivingSkuaDriver.launch(driverContext(), archiveContext(folder));
                AeronArchive archive = AeronArchive.connect(new AeronArchive.Context()
                        .aeronDirectoryName(driver.mediaDriver().aeronDirectoryName())
                        .controlRequestChannel(driver.archive().context().localControlChannel())
                        .controlResponseChannel("aeron:ipc"))) {
            Publication publication = archive.addRecordedPublication("aeron:ipc", 7);
            Streams.send(publication, messages);
            Streams.await(() -> archive.findLastMatchingRecording(0, "ipc", 7, publication.sessionId()) == 0
                    && archive.getRecordingPosition(0) == publication.position());

            Subscription replay = archive.replay(0, 0, publication.position(), "aeron:ipc", 8);

            assertEquals(messages, Streams.receive(replay, messages.size()));
        }
    }
}
