import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;

import io.aeron.cluster.client.AeronCluster;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.agrona.CloseHelper;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A three-node Aeron Cluster and its client, each on a skuad with default lengths and windows. */
class ClusterTest extends Suite {
    private final List<ClusterNode> nodes = new ArrayList<>();
    private AeronCluster client;
    private long sum;
    private long lastReply;

    @BeforeEach
    void start() {
        for (int id = 0; id < ClusterNode.COUNT; id++) {
            nodes.add(new ClusterNode(id, skuaWithDefaults()));
        }
        awaitLeader();
        client = AeronCluster.connect(new AeronCluster.Context()
                .aeron(skuaWithDefaults().client())
                .ingressChannel("aeron:udp")
                .ingressEndpoints(ClusterNode.INGRESS)
                .egressChannel(Archives.ANY_PORT)
                .egressListener((session, time, buffer, offset, length, header) -> lastReply = buffer.getLong(offset))
                .messageTimeoutNs(TimeUnit.SECONDS.toNanos(30))
                .newLeaderTimeoutNs(TimeUnit.SECONDS.toNanos(60))
                .idleStrategy(Archives.nap()));
    }

    @AfterEach
    void stop() {
        CloseHelper.close(client);
        CloseHelper.closeAll(nodes);
    }

    @Test
    void servesLosesItsLeaderAndServesAgain() {
        ClusterNode leader = awaitLeader();
        serve(1000);

        long term = client.leadershipTermId();
        nodes.remove(leader);
        leader.close();
        retire(leader.driver);
        awaitLeader();
        Await.until("the client knows the new leader", () -> {
            client.pollEgress();
            return client.leadershipTermId() > term;
        });
        serve(1000);
    }

    @Test
    void keepsItsLeaderWhileEachDriverIsTakenOver() {
        ClusterNode leader = awaitLeader();
        long term = client.leadershipTermId();
        for (ClusterNode node : nodes) {
            CompletableFuture<Void> replaced = CompletableFuture.runAsync(node.driver::takeOver);
            do {
                serve(100);
            } while (!replaced.isDone());
            replaced.join();
            serve(100);
        }
        assertSame(leader, awaitLeader());
        assertEquals(term, client.leadershipTermId());
    }

    private ClusterNode awaitLeader() {
        Await.until("a leader is elected",
                () -> nodes.stream().allMatch(ClusterNode::isSettled) && nodes.stream().anyMatch(ClusterNode::leads));
        return nodes.stream().filter(ClusterNode::leads).findAny().orElseThrow();
    }

    /** A message that is lost or doubled, on the way or on any node, spoils the sum. */
    private void serve(int count) {
        UnsafeBuffer request = new UnsafeBuffer(new byte[2000]);
        for (int i = 1; i <= count; i++) {
            int length = Long.BYTES + 2 * i % (request.capacity() - Long.BYTES);
            request.putLong(0, i);
            Await.until("the request has gone", () -> client.pollEgress() >= 0 && client.offer(request, 0, length) > 0);
            sum += i;
        }
        Await.until("all is answered", () -> client.pollEgress() >= 0 && lastReply == sum);
        Await.until("all nodes agree", () -> nodes.stream().allMatch(node -> node.total() == sum));
    }
}
