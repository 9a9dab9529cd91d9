import io.aeron.archive.Archive;
import io.aeron.archive.ArchiveThreadingMode;
import io.aeron.archive.client.AeronArchive;
import java.io.File;
import org.agrona.concurrent.IdleStrategy;
import org.agrona.concurrent.SleepingMillisIdleStrategy;

/** Contexts for Aeron's Archive, changed from its defaults only to keep it from spinning. */
final class Archives {
    static final String ANY_PORT = "aeron:udp?endpoint=127.0.0.1:0";

    private Archives() {}

    static IdleStrategy nap() {
        return new SleepingMillisIdleStrategy(1);
    }

    static Archive.Context server(Driver driver, int port) {
        return new Archive.Context()
                .aeronDirectoryName(driver.directory)
                .archiveDir(new File(driver.directory + "-archive"))
                .controlChannel("aeron:udp?endpoint=127.0.0.1:" + port)
                .replicationChannel(ANY_PORT)
                .threadingMode(ArchiveThreadingMode.SHARED)
                .idleStrategySupplier(Archives::nap);
    }

    static AeronArchive.Context client(String requests, String responses) {
        return new AeronArchive.Context()
                .controlRequestChannel(requests)
                .controlResponseChannel(responses)
                .idleStrategy(nap());
    }
}
