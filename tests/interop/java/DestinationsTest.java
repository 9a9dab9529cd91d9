import static org.junit.jupiter.api.Assertions.assertEquals;

import io.aeron.Subscription;

/** Multi-destination cast and subscriptions, and response channels, between Skua and the Java driver. */
final class DestinationsTest extends Suite {
    private static final String FIRST = "aeron:udp?endpoint=127.0.0.1:4001";
    private static final String SECOND = "aeron:udp?endpoint=127.0.0.1:4002";

    @BothWays
    void manualDestinationsComeAndGo(Direction direction) {
        Driver sender = sender(direction);
        Driver receiver = receiver(direction);
        Writer writer = sender.publish(MANUAL + "|fc=min,t:2s");
        Reader first = receiver.subscribe(FIRST);
        writer.publication.addDestination(FIRST);
        writer.carry(Messages.ROUND, first);

        Reader second = receiver.subscribe(SECOND);
        writer.publication.addDestination(SECOND);
        sender.await(Counter.FLOW_CONTROL_RECEIVERS, 2);
        writer.carry(Messages.ROUND, first, second);

        writer.publication.removeDestination(FIRST);
        // Its status messages would still count, and hold the stream back.
        network.drop("udp sport 4001");
        // The driver answers before its sender has let go; a further message shows that it has.
        writer.carry(1, second);
        int received = first.poll();
        writer.carry(Messages.ROUND, second);
        assertEquals(received, first.poll());
    }

    @BothWays
    void dynamicReceiversEnrolThemselvesAndRepairLoss(Direction direction) {
        Driver sender = sender(direction);
        Writer writer = sender.publish(DYNAMIC + "|fc=min");
        Reader early = receiver(direction).subscribe(DYNAMIC);
        writer.carry(Messages.ROUND, early);

        Reader late = receiver(direction).subscribe(DYNAMIC + "|endpoint=127.0.0.1:4002");
        sender.await(Counter.FLOW_CONTROL_RECEIVERS, 2);
        network.lose(3);
        writer.carry(3 * Messages.ROUND, early, late);
    }

    @BothWays
    void dynamicReceiverTakesUpASecondStream(Direction direction) {
        Driver sender = sender(direction);
        Driver receiver = receiver(direction);
        Writer first = sender.publish(DYNAMIC, 1);
        Writer second = sender.publish(DYNAMIC, 2);
        first.carry(Messages.ROUND, receiver.subscribe(DYNAMIC, 1));
        second.carry(Messages.ROUND, receiver.subscribe(DYNAMIC, 2));
    }

    @BothWays
    void explicitControlAddressServesOneEndpoint(Direction direction) {
        String channel = UNICAST + "|control=127.0.0.1:4100";
        Reader reader = receiver(direction).subscribe(channel);
        sender(direction).publish(channel).carry(Messages.ROUND, reader);
        assertEquals("127.0.0.1:4100", reader.image().sourceIdentity());
    }

    @BothWays
    void twoPathsFillOneImage(Direction direction) {
        Reader reader = receiver(direction).subscribe(MANUAL);
        Subscription subscription = reader.subscription;
        subscription.addDestination(FIRST);
        subscription.addDestination(SECOND);
        Writer writer = sender(direction).publish(MANUAL);
        writer.publication.addDestination(FIRST);
        writer.publication.addDestination(SECOND);
        writer.carry(Messages.ROUND, reader);
        Await.until("both paths are active", () -> reader.image().activeTransportCount() == 2);

        network.lose(3);
        writer.carry(Messages.ROUND, reader);
        subscription.removeDestination(FIRST);
        writer.carry(Messages.ROUND, reader);
        assertEquals(1, subscription.imageCount());
    }

    @BothWays
    void subscriptionDestinationJoinsADynamicCast(Direction direction) {
        Reader reader = receiver(direction).subscribe(MANUAL);
        reader.subscription.addDestination("aeron:udp?endpoint=127.0.0.1:0|control=127.0.0.1:4100");
        sender(direction).publish(DYNAMIC).carry(Messages.ROUND, reader);
    }

    @BothWays
    void eachClientGetsItsOwnResponses(Direction direction) {
        String responses = "aeron:udp?control=127.0.0.1:4100|control-mode=response";
        Driver server = receiver(direction);
        for (int session = 5001; session <= 5002; session++) {
            Driver client = sender(direction);
            Reader answers = client.subscribe(responses, 2);
            Reader requests = server.subscribe(UNICAST + "|session-id=" + session, 1);
            String asking = "|session-id=" + session + "|response-correlation-id=";
            client.publish(UNICAST + asking + answers.subscription.registrationId(), 1)
                    .carry(Messages.ROUND, requests);

            network.lose(3);
            server.publish(responses + "|response-correlation-id=" + requests.image().correlationId(), 2)
                    .carry(Messages.ROUND, answers);
            network.heal();
            assertEquals(1, answers.subscription.imageCount());
        }
    }
}
