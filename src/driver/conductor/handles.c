#include "driver/conductor/handles.h"

#include "driver/conductor/clients.h"

#include <inttypes.h>

void handle_attach(struct conductor *c, const struct handle_record *record)
{
    struct handle *handle = NEW(struct handle);
    handle->record = *record;
    handle->publication = publications_find(c, record->publication_id);
    handle->publication->handle_count++;
    handle->client = index_get(c, INDEX_CLIENT, record->client_id);
    JOURNAL_ADD(&c->journal, handle, RECORD_HANDLE, NULL);
    index_put(c, INDEX_HANDLE, record->id, handle);
    list_append(&handle->client->handles, &handle->node);
    c->stream_count++;
}

void handle_remove(struct conductor *c, struct handle *handle)
{
    struct publication *publication = handle->publication;
    c->stream_count--;
    journal_forget(&c->journal, &handle->durable);
    index_remove(c, INDEX_HANDLE, handle->record.id, handle);
    list_remove(&handle->client->handles, &handle->node);
    free(handle);

    if (--publication->handle_count == 0)
        publication_close(c, publication);
}

int handles_remove(struct conductor *c, const struct command *command, struct error *err)
{
    struct handle *handle = index_get(c, INDEX_HANDLE, command->registration_id);
    if (!handle || handle->record.client_id != command->client_id)
        return error_refuse(err, ERROR_UNKNOWN_PUBLICATION,
                            "unknown publication: client %" PRId64
                            " has none with registration id %" PRId64,
                            command->client_id, command->registration_id);
    if (command->revoke)
        publication_mark_revoked(c, handle->publication);
    handle_remove(c, handle);
    stage_success(c, command->correlation_id);
    return 0;
}
