import io.aeron.ExclusivePublication;
import io.aeron.Image;
import io.aeron.archive.Archive;
import io.aeron.archive.client.AeronArchive;
import io.aeron.cluster.ConsensusModule;
import io.aeron.cluster.ElectionState;
import io.aeron.cluster.codecs.CloseReason;
import io.aeron.cluster.service.ClientSession;
import io.aeron.cluster.service.Cluster;
import io.aeron.cluster.service.ClusteredService;
import io.aeron.cluster.service.ClusteredServiceContainer;
import io.aeron.logbuffer.Header;
import java.io.File;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.agrona.CloseHelper;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;

/** One member of a three-node Aeron Cluster, whose service adds up the numbers that it is sent. */
final class ClusterNode implements ClusteredService, AutoCloseable {
    static final int COUNT = 3;
    static final String INGRESS = IntStream.range(0, COUNT)
            .mapToObj(id -> id + "=127.0.0.1:" + port(id, 0))
            .collect(Collectors.joining(","));

    private static final String MEMBERS = IntStream.range(0, COUNT)
            .mapToObj(id -> id + IntStream.range(0, 5)
                    .mapToObj(use -> ",127.0.0.1:" + port(id, use))
                    .collect(Collectors.joining()))
            .collect(Collectors.joining("|"));

    final SkuaDriver driver;
    private final Archive archive;
    private final ConsensusModule consensus;
    private final ClusteredServiceContainer container;
    private final UnsafeBuffer reply = new UnsafeBuffer(new byte[Long.BYTES]);
    private volatile long total;

    ClusterNode(int id, SkuaDriver driver) {
        this.driver = driver;
        File folder = new File(driver.directory + "-cluster");
        archive = Archive.launch(Archives.server(driver, port(id, 4)));
        consensus = ConsensusModule.launch(new ConsensusModule.Context()
                .aeronDirectoryName(driver.directory)
                .clusterDir(folder)
                .clusterMemberId(id)
                .clusterMembers(MEMBERS)
                .ingressChannel("aeron:udp")
                .replicationChannel(Archives.ANY_PORT)
                .archiveContext(localArchive())
                .leaderHeartbeatTimeoutNs(TimeUnit.SECONDS.toNanos(4))
                .sessionTimeoutNs(TimeUnit.SECONDS.toNanos(120))
                .idleStrategySupplier(Archives::nap));
        container = ClusteredServiceContainer.launch(new ClusteredServiceContainer.Context()
                .aeronDirectoryName(driver.directory)
                .clusterDir(folder)
                .archiveContext(localArchive())
                .idleStrategySupplier(Archives::nap)
                .clusteredService(this));
    }

    /** Uses 0 to 4 are ingress, consensus, log, catch-up and archive. */
    private static int port(int id, int use) {
        return 9000 + 10 * id + use;
    }

    private AeronArchive.Context localArchive() {
        return Archives.client(archive.context().localControlChannel(), "aeron:ipc");
    }

    long total() {
        return total;
    }

    boolean isSettled() {
        return ElectionState.get(consensus.context().electionStateCounter()) == ElectionState.CLOSED;
    }

    boolean leads() {
        return isSettled() && Cluster.Role.get(consensus.context().clusterNodeRoleCounter()) == Cluster.Role.LEADER;
    }

    @Override
    public void close() {
        CloseHelper.closeAll(consensus, container, archive);
    }

    @Override
    public void onSessionMessage(
            ClientSession session, long time, DirectBuffer buffer, int offset, int length, Header header) {
        total += buffer.getLong(offset);
        reply.putLong(0, total);
        Await.until("the reply has gone", () -> session.offer(reply, 0, Long.BYTES) > 0);
    }

    @Override
    public void onStart(Cluster cluster, Image snapshot) {}

    @Override
    public void onSessionOpen(ClientSession session, long time) {}

    @Override
    public void onSessionClose(ClientSession session, long time, CloseReason reason) {}

    @Override
    public void onTimerEvent(long id, long time) {}

    @Override
    public void onTakeSnapshot(ExclusivePublication snapshot) {}

    @Override
    public void onRoleChange(Cluster.Role role) {}

    @Override
    public void onTerminate(Cluster cluster) {}
}
