package example;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.aeron.ExclusivePublication;
import io.aeron.Image;
import io.aeron.cluster.ConsensusModule;
import io.aeron.cluster.client.AeronCluster;
import io.aeron.cluster.codecs.CloseReason;
import io.aeron.cluster.service.ClientSession;
import io.aeron.cluster.service.Cluster;
import io.aeron.cluster.service.ClusteredService;
import io.aeron.cluster.service.ClusteredServiceContainer;
import io.aeron.logbuffer.Header;
import java.io.File;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.agrona.DirectBuffer;
import org.agrona.ExpandableArrayBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import skua.ClusteredSkuaDriver;

@Timeout(60)
class ClusterTest {
    private static final String ANY_PORT = "aeron:udp?endpoint=127.0.0.1:0";

    private final List<String> replies = new ArrayList<>();

    @Test
    void aClusterOfOneAnswers(@TempDir File folder) throws InterruptedException {
        ConsensusModule.Context module = new ConsensusModule.Context()
                .clusterDir(new File(folder, "cluster"))
                .clusterMembers("0" + ",127.0.0.1:0".repeat(5))
                .logChannel("aeron:udp?term-length=1m")
                .ingressChannel("aeron:udp")
                .isIpcIngressAllowed(true)
                .replicationChannel(ANY_PORT)
                .idleStrategySupplier(Streams::nap);

        try (ClusteredSkuaDriver node =
                        ClusteredSkuaDriver.launch(ArchiveTest.driverContext(), ArchiveTest.archiveContext(folder), module);
                ClusteredServiceContainer service = ClusteredServiceContainer.launch(new ClusteredServiceContainer.Context()
                        .aeronDirectoryName(node.mediaDriver().aeronDirectoryName())
                        .clusterDir(module.clusterDir())
                        .idleStrategySupplier(Streams::nap)
                        .clusteredService(new Echo()));
                AeronCluster client = AeronCluster.connect(new AeronCluster.Context()
                        .aeronDirectoryName(service.context().aeronDirectoryName())
                        .ingressChannel("aeron:ipc")
                        .egressChannel(ANY_PORT)
                        .messageTimeoutNs(TimeUnit.SECONDS.toNanos(60))
                        .egressListener(this::onReply))) {
            ExpandableArrayBuffer request = new ExpandableArrayBuffer();
            int length = request.putStringAscii(0, "hello");
            Streams.await(() -> client.offer(request, 0, length) > 0);
            Streams.await(() -> client.pollEgress() == 0 && !replies.isEmpty());

            assertEquals(List.of("hello"), replies);
        }
    }

    private void onReply(long session, long time, DirectBuffer buffer, int offset, int length, Header header) {
        replies.add(buffer.getStringAscii(offset));
    }

    private static final class Echo implements ClusteredService {
        private Cluster cluster;

        @Override
        public void onStart(Cluster cluster, Image snapshot) {
            this.cluster = cluster;
        }

        @Override
        public void onSessionMessage(
                ClientSession session, long time, DirectBuffer buffer, int offset, int length, Header header) {
            while (session.offer(buffer, offset, length) < 0) {
                cluster.idleStrategy().idle();
            }
        }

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
}
