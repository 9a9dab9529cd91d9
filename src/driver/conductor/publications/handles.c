#include "driver/conductor/publications/handles.h"

#include "driver/conductor/publications/publications.h"

void handle_attach(struct conductor *c, const struct handle_record *record)
{
    struct publication_handle *handle = NEW(struct publication_handle);
    handle->record = *record;
    handle->publication = publications_find(c, record->publication_id);
    handle->publication->handle_count++;
    handle->client = clients_find(c, record->client_id);
    JOURNAL_ADD(&c->journal, handle, RECORD_HANDLE, NULL);
    index_put(&c->index.handles, record->id, handle);
    list_append(&handle->client->handles, &handle->node);
    c->stream_count++;
}

void handle_remove(struct conductor *c, struct publication_handle *handle)
{
    struct publication *publication = handle->publication;
    c->stream_count--;
    journal_forget(&c->journal, &handle->durable);
    index_remove(&c->index.handles, handle->record.id, handle);
    list_remove(&handle->client->handles, &handle->node);
    free(handle);

    if (--publication->handle_count == 0)
        publication_close(c, publication);
}
