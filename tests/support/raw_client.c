#include "support/raw_client.h"

#include "support/expect.h"

void raw_open(struct raw_client *client, const struct skuad *driver)
{
    client->cnc = &driver->cnc;
    client->id = cnc_next_correlation_id(client->cnc);
    broadcast_listener_init(&client->events, &client->cnc->broadcast);
}

void raw_close(struct raw_client *client)
{
    raw_send(client, (struct command){.type = COMMAND_CLIENT_CLOSE});
}

int64_t raw_send(struct raw_client *client, struct command command)
{
    uint8_t payload[16 * KIB];

    command.client_id = client->id;
    command.correlation_id = cnc_next_correlation_id(client->cnc);
    int64_t length = command_encode(&command, payload, sizeof payload);
    assert_in_range(length, 0, sizeof payload);
    AWAIT(ring_write(&client->cnc->ring, (int32_t)command.type, payload, (int32_t)length));
    return command.correlation_id;
}

int64_t raw_add(struct raw_client *client, enum command_type type, const char *channel,
                int32_t stream_id)
{
    return raw_send(client, (struct command){
                                .type = type,
                                .channel = field_of(channel),
                                .stream_id = stream_id,
                            });
}

static bool skip_to(struct raw_client *client, enum event_type type)
{
    struct broadcast_record record = {.payload = client->payload,
                                      .capacity = sizeof client->payload};
    struct event *event = &client->event;
    struct error err;

    while (broadcast_read(&client->events, &record) == BROADCAST_RECORD) {
        assert_int_equal(event_decode(event, record.type, record.payload, record.length, &err), 0);
        if (event->type == type)
            return true;
        if (event->type == EVENT_ERROR)
            FAIL("the driver refused: %.*s", event->text.length, event->text.data);
    }
    return false;
}

const struct event *raw_await(struct raw_client *client, enum event_type type)
{
    AWAIT(skip_to(client, type));
    return &client->event;
}
