#include "driver/conductor/sources/matching.h"

#include "driver/conductor/endpoints/canonical_form.h"
#include "driver/conductor/endpoints/endpoints.h"

struct subscription *subscriptions_find(const struct conductor *c, int64_t registration_id)
{
    struct subscription *subscription = subscriptions_find_by_record_id(c, registration_id);
    return subscription && subscription->record.registration_id == registration_id ? subscription
                                                                                   : NULL;
}

bool subscription_takes_session(const struct subscription *subscription, int32_t session_id)
{
    const struct subscription_record *record = &subscription->record;
    return record->has_session ? record->session_id == session_id : !record->is_response;
}

bool subscription_fits(const struct subscription *subscription, const struct source *source)
{
    if (subscription->record.kind == SUBSCRIPTION_SPY) {
        const struct endpoint *spied = source->endpoint;
        if (subscription->record.has_tag && spied->record.has_tag &&
            subscription->record.tag == spied->record.tag)
            return true;
        if (spied->canonical_form.is_unique ||
            !canonical_form_equal(&subscription->canonical_form, &spied->canonical_form))
            return false;
    }
    return subscription_takes_session(subscription, source->log.session_id);
}
