import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Sockets on the wildcard that are spoken to at an address which the route back would not choose. */
final class WildcardTest extends Suite {
    @ParameterizedTest
    @CsvSource({
        "true, 0.0.0.0, 127.0.0.2, 127.0.0.1", "false, 0.0.0.0, 127.0.0.2, 127.0.0.1",
        "true, [::], [fd01::2], [::1]", "false, [::], [fd01::2], [::1]",
        "true, [::], 127.0.0.2, 127.0.0.1"
    })
    void subscriberAnswersFromTheAddressThatWasSpokenTo(boolean isSenderSkua, String bound, String to, String from) {
        Child.run("ip", "address", "replace", "fd01::2/128", "dev", "lo", "nodad");
        SkuaDriver receiver = skua();
        Driver sender = isSenderSkua ? skua() : stock();
        Reader reader = receiver.subscribe("aeron:udp?endpoint=" + bound + ":4000");
        Writer writer = sender.publish("aeron:udp?endpoint=" + to + ":4000|interface=" + from);
        writer.carry(Messages.ROUND, reader);
        receiver.takeOver();
        writer.carry(Messages.ROUND, reader);
        receiver.crashAndRecover();
        network.lose(3);
        writer.carry(Messages.ROUND, reader);

        // The sender has been answered before, so a new subscriber has to ask it for set-up.
        network.heal();
        retire(receiver);
        writer.carry(Messages.ROUND, skua().subscribe(reader.subscription.channel()));
    }

    @BothWays
    void dynamicCastServesASubscriberThatUsesAnotherAddress(Direction direction) {
        Writer writer = sender(direction).publish("aeron:udp?control=0.0.0.0:4100|control-mode=dynamic");
        Reader reader = receiver(direction).subscribe("aeron:udp?endpoint=0.0.0.0:4000|control=127.0.0.2:4100");
        writer.carry(Messages.ROUND, reader);
    }

    @BothWays
    void responsesReachASubscriberThatUsesAnotherAddress(Direction direction) {
        Driver server = sender(direction);
        Driver client = receiver(direction);
        Reader requests = server.subscribe(UNICAST, 1);
        Reader responses = client.subscribe("aeron:udp?control-mode=response|control=127.0.0.2:4100", 2);
        client.publish(UNICAST + "|response-correlation-id=" + responses.subscription.registrationId(), 1)
                .carry(1, requests);
        server.publish("aeron:udp?control-mode=response|control=0.0.0.0:4100|response-correlation-id="
                + requests.image().correlationId(), 2).carry(Messages.ROUND, responses);
    }
}
