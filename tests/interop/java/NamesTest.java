import org.junit.jupiter.api.Test;

/** Names that move, and names that drivers tell each other, between Skua and the Java driver. */
final class NamesTest extends Suite {
    @BothWays
    void publicationFollowsItsEndpointsName(Direction direction) {
        network.name("receiver.test", "127.0.0.1");
        Driver sender = sender(direction);
        Driver receiver = receiver(direction);
        Writer writer = sender.publish("aeron:udp?endpoint=receiver.test:4000");
        Reader before = receiver.subscribe(UNICAST);
        writer.carry(Messages.ROUND, before);

        before.subscription.close();
        network.name("receiver.test", "127.0.0.2");
        writer.carry(Messages.ROUND, receiver.subscribe("aeron:udp?endpoint=127.0.0.2:4000"));
        sender.await(Counter.RESOLUTION_CHANGES, 1);
    }

    @BothWays
    void subscriptionFollowsItsControlsName(Direction direction) {
        network.name("sender.test", "127.0.0.2");
        Driver receiver = receiver(direction);
        Reader reader = receiver.subscribe("aeron:udp?control=sender.test:4100|control-mode=dynamic");
        network.name("sender.test", "127.0.0.1");
        sender(direction).publish(DYNAMIC).carry(Messages.ROUND, reader);
        receiver.await(Counter.RESOLUTION_CHANGES, 1);
    }

    /** The two ends know only the driver in the middle, which is of the receiver's kind. */
    @BothWays
    void gossipPassesANameOn(Direction direction) {
        receiver(direction, gossip("middle", "0.0.0.0:8050", "127.0.0.1:8050"));
        Driver receiver = receiver(direction, gossip("far", "127.0.0.3:8051", "127.0.0.1:8050"));
        Driver sender = sender(direction, gossip("near", "127.0.0.2:8052", "127.0.0.1:8050"));
        for (Driver driver : new Driver[] {sender, receiver}) {
            driver.await(Counter.NEIGHBOURS, 2);
            driver.await(Counter.CACHED_NAMES, 2);
        }
        Reader reader = receiver.subscribe("aeron:udp?endpoint=127.0.0.3:4000");
        sender.publish("aeron:udp?endpoint=far:4000").carry(Messages.ROUND, reader);
    }

    @Test
    void tableNamesAStockReceiver() {
        Driver sender = skua("aeron.name.resolver.supplier=csv_table",
                "aeron.name.resolver.init.args=listed,127.0.0.1,127.0.0.2|");
        sender.publish("aeron:udp?endpoint=listed:4000").carry(Messages.ROUND, stock().subscribe(UNICAST));
    }

    private static String[] gossip(String name, String address, String neighbour) {
        return new String[] {
            "aeron.name.resolver.supplier=driver",
            "aeron.driver.resolver.name=" + name,
            "aeron.driver.resolver.interface=" + address,
            "aeron.driver.resolver.bootstrap.neighbor=" + neighbour
        };
    }
}
