/* stored_layout.c: where each stored field lies. Other releases read these bytes, so a line here
 * may be added but never changed, except that a record's size may grow. The file holds no code. */
#include "driver/takeover/journal/inherited_state.h"

#include <stddef.h>

#define SIZE(tag, size) _Static_assert(sizeof(struct tag) == (size), "the size of " #tag)
#define FIELD(tag, field, offset) \
    _Static_assert(offsetof(struct tag, field) == (offset), "the place of " #tag "." #field)

SIZE(effects_record, 32);
FIELD(effects_record, ring_head, 0);
FIELD(effects_record, broadcast_tail, 8);
FIELD(effects_record, next_session_id, 16);
FIELD(effects_record, unread_length, 20);
FIELD(effects_record, carried_length, 24);
FIELD(effects_record, is_behind, 28);

SIZE(staged_event, 8);
FIELD(staged_event, type, 0);
FIELD(staged_event, length, 4);

SIZE(client_record, 16);
FIELD(client_record, id, 0);
FIELD(client_record, counter_id, 8);

SIZE(user_counter_record, 24);
FIELD(user_counter_record, id, 0);
FIELD(user_counter_record, client_id, 8);
FIELD(user_counter_record, counter_id, 16);
FIELD(user_counter_record, is_static, 20);

SIZE(address, 24);
FIELD(address, family, 0);
FIELD(address, port, 2);
FIELD(address, scope, 4);
FIELD(address, bytes, 8);

SIZE(route, 80);
FIELD(route, endpoint, 0);
FIELD(route, control, 24);
FIELD(route, interface, 48);
FIELD(route, interface_index, 72);

SIZE(untether_timeouts, 24);
FIELD(untether_timeouts, window_limit_ns, 0);
FIELD(untether_timeouts, linger_ns, 8);
FIELD(untether_timeouts, resting_ns, 16);

SIZE(buffer_lengths, 8);
FIELD(buffer_lengths, send, 0);
FIELD(buffer_lengths, receive, 4);

SIZE(flow_params, 32);
FIELD(flow_params, group_tag, 0);
FIELD(flow_params, receiver_timeout_ns, 8);
FIELD(flow_params, strategy_number, 16);
FIELD(flow_params, group_min_size, 20);
FIELD(flow_params, retransmit_windows, 24);

SIZE(endpoint_record, 264);
FIELD(endpoint_record, id, 0);
FIELD(endpoint_record, tag, 8);
FIELD(endpoint_record, route, 16);
FIELD(endpoint_record, nominal, 96);
FIELD(endpoint_record, asked, 104);
FIELD(endpoint_record, counter_ids, 112);
FIELD(endpoint_record, ttl, 124);
FIELD(endpoint_record, channel_timestamp_offset, 128);
FIELD(endpoint_record, media_timestamp_offset, 132);
FIELD(endpoint_record, side, 136);
FIELD(endpoint_record, mode, 137);
FIELD(endpoint_record, has_tag, 138);
FIELD(endpoint_record, connected, 139);
FIELD(endpoint_record, port, 140);
FIELD(endpoint_record, has_group_tag, 142);
FIELD(endpoint_record, congestion, 143);
FIELD(endpoint_record, flow, 144);
FIELD(endpoint_record, receiver_id, 176);
FIELD(endpoint_record, group_tag, 184);
FIELD(endpoint_record, nak_delay_ns, 192);
FIELD(endpoint_record, untether, 200);
FIELD(endpoint_record, window, 224);
FIELD(endpoint_record, window_is_automatic, 228);
FIELD(endpoint_record, congestion_is_automatic, 229);
FIELD(endpoint_record, strategy_name, 232);

SIZE(transport_record, 112);
FIELD(transport_record, id, 0);
FIELD(transport_record, endpoint_id, 8);
FIELD(transport_record, route, 16);
FIELD(transport_record, counter_id, 96);
FIELD(transport_record, ttl, 100);
FIELD(transport_record, port, 104);

SIZE(destination_record, 40);
FIELD(destination_record, id, 0);
FIELD(destination_record, endpoint_id, 8);
FIELD(destination_record, address, 16);

SIZE(subscription_record, 144);
FIELD(subscription_record, id, 0);
FIELD(subscription_record, registration_id, 8);
FIELD(subscription_record, client_id, 16);
FIELD(subscription_record, endpoint_id, 24);
FIELD(subscription_record, tag, 32);
FIELD(subscription_record, route, 40);
FIELD(subscription_record, stream_id, 120);
FIELD(subscription_record, session_id, 124);
FIELD(subscription_record, kind, 128);
FIELD(subscription_record, group, 129);
FIELD(subscription_record, has_session, 130);
FIELD(subscription_record, has_tag, 131);
FIELD(subscription_record, is_response, 132);
FIELD(subscription_record, reliable, 133);
FIELD(subscription_record, rejoin, 134);
FIELD(subscription_record, tether, 135);
FIELD(subscription_record, sparse, 136);

SIZE(log_geometry, 24);
FIELD(log_geometry, term_length, 0);
FIELD(log_geometry, page_size, 4);
FIELD(log_geometry, mtu_length, 8);
FIELD(log_geometry, initial_term_id, 12);
FIELD(log_geometry, session_id, 16);
FIELD(log_geometry, stream_id, 20);

SIZE(source_record, 72);
FIELD(source_record, id, 0);
FIELD(source_record, endpoint_id, 8);
FIELD(source_record, geometry, 16);
FIELD(source_record, untether, 40);
FIELD(source_record, window, 64);
FIELD(source_record, state, 68);
FIELD(source_record, revoked, 69);

SIZE(receive_params, 16);
FIELD(receive_params, nak_delay_ns, 0);
FIELD(receive_params, window, 8);
FIELD(receive_params, congestion, 12);
FIELD(receive_params, reliable, 13);
FIELD(receive_params, group, 14);
FIELD(receive_params, wire_version, 15);

SIZE(image_record, 144);
FIELD(image_record, source, 0);
FIELD(image_record, params, 72);
FIELD(image_record, origin, 88);
FIELD(image_record, counter_ids, 112);
FIELD(image_record, wants_response, 132);
FIELD(image_record, rejoin, 133);
FIELD(image_record, cooling, 134);
FIELD(image_record, rejected, 135);
FIELD(image_record, peer_tag, 136);

SIZE(path_record, 40);
FIELD(path_record, image_id, 0);
FIELD(path_record, transport_id, 8);
FIELD(path_record, address, 16);

SIZE(no_rejoin_record, 16);
FIELD(no_rejoin_record, endpoint_id, 0);
FIELD(no_rejoin_record, stream_id, 8);
FIELD(no_rejoin_record, session_id, 12);

SIZE(send_params, 40);
FIELD(send_params, flow, 0);
FIELD(send_params, max_resend, 32);
FIELD(send_params, signal_eos, 36);
FIELD(send_params, spies_simulate_connection, 37);
FIELD(send_params, wants_response, 38);
FIELD(send_params, sends_parity, 39);

SIZE(publication_record, 216);
FIELD(publication_record, source, 0);
FIELD(publication_record, send, 72);
FIELD(publication_record, start_position, 112);
FIELD(publication_record, entity_tag, 120);
FIELD(publication_record, response_id, 128);
FIELD(publication_record, linger_ns, 136);
FIELD(publication_record, response_address, 144);
FIELD(publication_record, counter_ids, 168);
FIELD(publication_record, exclusive, 196);
FIELD(publication_record, has_entity_tag, 197);
FIELD(publication_record, is_response, 198);
FIELD(publication_record, rejected, 199);
FIELD(publication_record, was_connected, 200);
FIELD(publication_record, ended, 201);
FIELD(publication_record, response_peer_tag, 208);

SIZE(peer_identity, 40);
FIELD(peer_identity, receiver_id, 0);
FIELD(peer_identity, address, 8);
FIELD(peer_identity, tracked, 32);

SIZE(peer_record, 48);
FIELD(peer_record, publication_id, 0);
FIELD(peer_record, peer, 8);

SIZE(handle_record, 24);
FIELD(handle_record, id, 0);
FIELD(handle_record, client_id, 8);
FIELD(handle_record, publication_id, 16);

SIZE(reader_record, 24);
FIELD(reader_record, source_id, 0);
FIELD(reader_record, subscription_id, 8);
FIELD(reader_record, counter_id, 16);
FIELD(reader_record, state, 20);

SIZE(request_record, 8);
FIELD(request_record, type, 0);

SIZE(durable_positions, 48);
FIELD(durable_positions, clean_position, 0);
FIELD(durable_positions, backed_from, 8);
FIELD(durable_positions, backed_to, 16);
FIELD(durable_positions, consumed_position, 24);
FIELD(durable_positions, punched_mark, 32);
FIELD(durable_positions, cleaning_position, 40);

SIZE(journal_header, 24);
FIELD(journal_header, magic, 0);
FIELD(journal_header, version, 8);
FIELD(journal_header, required_features, 12);
FIELD(journal_header, cnc_start_time_ms, 16);

SIZE(journal_frame, 8);
FIELD(journal_frame, length, 0);
FIELD(journal_frame, checksum, 4);

SIZE(journal_entry_header, 16);
FIELD(journal_entry_header, kind, 0);
FIELD(journal_entry_header, record_length, 2);
FIELD(journal_entry_header, text_length, 4);
FIELD(journal_entry_header, serial, 8);

SIZE(passed_socket, 16);
FIELD(passed_socket, id, 0);
FIELD(passed_socket, role, 8);
FIELD(passed_socket, handle, 12);
