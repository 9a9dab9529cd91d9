/* An actor's crowd: many idle streams on its channel, beside the one that it works on. They are
 * added first, so that the working stream is last in every list and queue. */
#include "world/world.h"

enum { ADDS_IN_FLIGHT = 32 };

static int32_t stream_id_of(const struct actor *actor, int32_t index)
{
    return actor->flow->stream_id * 1000 + index;
}

static int add(struct actor *actor, int32_t index)
{
    struct bystander *bystander = &actor->crowd.members[index];
    *bystander = (struct bystander){0};
    node_stir(actor->node);
    if (actor->publishes)
        return skua_publication_add(actor->client, actor->channel, stream_id_of(actor, index),
                                    SKUA_NO_WAIT | (actor->exclusive ? SKUA_EXCLUSIVE : 0U),
                                    &bystander->publication);
    return skua_subscription_add(actor->client, actor->channel, stream_id_of(actor, index),
                                 SKUA_NO_WAIT, &bystander->subscription);
}

int crowd_gather(struct actor *actor)
{
    struct crowd *crowd = &actor->crowd;
    for (; crowd->ready_count < crowd->added_count; crowd->ready_count++) {
        const struct bystander *next = &crowd->members[crowd->ready_count];
        int rc = actor->publishes ? skua_publication_ready(next->publication)
                                  : skua_subscription_ready(next->subscription);
        if (rc < 0)
            return rc;
        if (rc == 0)
            break;
    }
    while (crowd->added_count < min_i32(crowd->size, crowd->ready_count + ADDS_IN_FLIGHT)) {
        int rc = add(actor, crowd->added_count++);
        if (rc < 0)
            return rc;
    }
    return crowd->ready_count == crowd->size;
}

void crowd_check(struct actor *actor)
{
    for (int32_t i = 0; i < actor->crowd.ready_count; i++) {
        struct bystander *bystander = &actor->crowd.members[i];
        if (actor->publishes)
            publisher_check_connected(actor, bystander->publication, &bystander->was_connected);
        /* A publisher that is refused an add starts again, with new sessions. */
        else if (actor->flow->lossless && !world.errors_expected &&
                 skua_subscription_image_count(bystander->subscription) > 1)
            machine_fail("has a second image of the one session of stream %d",
                         stream_id_of(actor, i));
    }
}
