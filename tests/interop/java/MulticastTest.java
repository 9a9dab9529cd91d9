import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

/** Multicast and group flow control, between Skua and the Java driver. */
final class MulticastTest extends Suite {
    private static final String GROUP = "aeron:udp?endpoint=239.1.1.1:4200";
    private static final String CHANNEL = GROUP + "|interface=127.0.0.1";

    @BothWays
    void receiversOfBothKindsRepairLoss(Direction direction) {
        Driver receiver = receiver(direction);
        Writer writer = sender(direction).publish(CHANNEL + "|fc=min,g:/2");
        Reader first = receiver.subscribe(CHANNEL);
        Reader second = sender(direction).subscribe(CHANNEL);
        network.lose(3);
        writer.carry(4 * Messages.ROUND, first, second);
        assertTrue(receiver.read(Counter.NAKS_SENT) > 0);
    }

    @BothWays
    void interfaceIsFoundByPrefixOrName(Direction direction) {
        // The Java driver of this release knows no names.
        String byName = GROUP + "|interface={lo}";
        String byPrefix = GROUP + "|interface=127.0.0.0/8";
        boolean skuaSends = direction == Direction.SKUA_SENDS;
        Driver sender = sender(direction);
        Driver receiver = receiver(direction);
        sender.publish(byPrefix, 1).carry(Messages.ROUND, receiver.subscribe(byPrefix, 1));
        sender.publish(skuaSends ? byName : byPrefix, 2)
                .carry(Messages.ROUND, receiver.subscribe(skuaSends ? byPrefix : byName, 2));
    }

    @BothWays
    void ipv6GroupCarriesAllShapes(Direction direction) {
        network.addIpv6Link();
        String channel = "aeron:udp?endpoint=[ff05::1:1]:4200|interface=[fd00::1]";
        carryAllShapes(0, sender(direction).publish(channel), receiver(direction).subscribe(channel));
    }

    @BothWays
    void receiverNoticesAHigherTtl(Direction direction) {
        Driver receiver = receiver(direction);
        sender(direction).publish(CHANNEL + "|ttl=8").carry(Messages.ROUND, receiver.subscribe(CHANNEL + "|ttl=2"));
        receiver.await(Counter.TTL_ASYMMETRIES, 1);
    }

    @BothWays
    void maxLeavesAStalledReceiverBehind(Direction direction) {
        Writer writer = sender(direction).publish(CHANNEL + "|fc=max");
        writer.awaitJoin(receiver(direction).subscribe(CHANNEL));
        writer.carry(2 * Messages.ROUND, receiver(direction).subscribe(CHANNEL));
    }

    @BothWays
    void minWaitsForItsGroupAndForAStalledReceiver(Direction direction) {
        Driver sender = sender(direction);
        Writer writer = sender.publish(CHANNEL + "|fc=min,g:/2");
        Reader steady = receiver(direction).subscribe(CHANNEL);
        sender.await(Counter.FLOW_CONTROL_RECEIVERS, 1);
        assertFalse(writer.publication.isConnected());

        Reader stalled = receiver(direction).subscribe(CHANNEL);
        writer.awaitJoin(steady, stalled);
        assertHeldBack(sender, writer, steady);
        writer.carryUpTo(Messages.ROUND, steady, stalled);
    }

    @BothWays
    void taggedWaitsForItsOwnReceiversOnly(Direction direction) {
        Driver sender = sender(direction);
        Writer writer = sender.publish(CHANNEL + "|fc=tagged,g:7/1");
        Reader outsider = receiver(direction).subscribe(CHANNEL + "|gtag=8");
        writer.awaitJoin(outsider);
        assertFalse(writer.publication.isConnected());

        Reader member = receiver(direction).subscribe(CHANNEL + "|gtag=7");
        writer.awaitJoin(member);
        assertHeldBack(sender, writer, outsider);
        writer.carryUpTo(2 * Messages.ROUND, member);
    }

    @BothWays
    void minGivesUpOnASilentReceiver(Direction direction) {
        // Multi-destination, since only there can a filter tell the receivers apart.
        Driver sender = sender(direction);
        Writer writer = sender.publish(DYNAMIC + "|fc=min,t:1s");
        Reader steady = receiver(direction).subscribe(DYNAMIC + "|endpoint=127.0.0.1:4001");
        writer.awaitJoin(steady, receiver(direction).subscribe(DYNAMIC + "|endpoint=127.0.0.1:4002"));
        sender.await(Counter.FLOW_CONTROL_RECEIVERS, 2);
        assertHeldBack(sender, writer, steady);

        network.drop("udp sport 4002");
        writer.carryUpTo(Messages.ROUND, steady);
    }

    /** However many status messages come, the sender stays within the stalled receiver's window. */
    private static void assertHeldBack(Driver sender, Writer writer, Reader steady) {
        Await.until("the window is used", () -> {
            writer.step(Messages.ROUND, steady);
            return steady.image().position() > TERM_LENGTH / 4;
        });
        long enough = sender.read(Counter.STATUS_MESSAGES_RECEIVED) + 12;
        Await.until("more status messages have come", () -> {
            writer.step(Messages.ROUND, steady);
            return sender.read(Counter.STATUS_MESSAGES_RECEIVED) >= enough;
        });
        assertTrue(sender.read(Counter.SENDER_POSITION) <= TERM_LENGTH / 2);
    }
}
