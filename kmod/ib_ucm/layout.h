/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The layouts that old libibcm binaries were compiled with. A first member is at 0. */
#ifndef IUCM_LAYOUT_H
#define IUCM_LAYOUT_H

#include <linux/build_bug.h>
#include <uapi/ib_user_cm.h>

#define SIZE(type, bytes) static_assert(sizeof(struct ib_ucm_##type) == (bytes))
#define AT(type, member, byte) static_assert(offsetof(struct ib_ucm_##type, member) == (byte))

SIZE(cmd_hdr, 8);
AT(cmd_hdr, in, 4);
AT(cmd_hdr, out, 6);

SIZE(create_id, 16);
AT(create_id, response, 8);

SIZE(create_id_resp, 4);

SIZE(destroy_id, 16);
AT(destroy_id, id, 8);

SIZE(destroy_id_resp, 4);

SIZE(attr_id, 16);
AT(attr_id, id, 8);

SIZE(attr_id_resp, 24);
AT(attr_id_resp, service_mask, 8);
AT(attr_id_resp, local_id, 16);
AT(attr_id_resp, remote_id, 20);

SIZE(init_qp_attr, 16);
AT(init_qp_attr, id, 8);
AT(init_qp_attr, qp_state, 12);

SIZE(listen, 24);
AT(listen, service_mask, 8);
AT(listen, id, 16);

SIZE(notify, 8);
AT(notify, event, 4);

SIZE(private_data, 16);
AT(private_data, id, 8);
AT(private_data, len, 12);

SIZE(req, 64);
AT(req, qpn, 4);
AT(req, qp_type, 8);
AT(req, psn, 12);
AT(req, sid, 16);
AT(req, data, 24);
AT(req, primary_path, 32);
AT(req, alternate_path, 40);
AT(req, len, 48);
AT(req, peer_to_peer, 49);
AT(req, responder_resources, 50);
AT(req, initiator_depth, 51);
AT(req, remote_cm_response_timeout, 52);
AT(req, flow_control, 53);
AT(req, local_cm_response_timeout, 54);
AT(req, retry_count, 55);
AT(req, rnr_retry_count, 56);
AT(req, max_cm_retries, 57);
AT(req, srq, 58);

SIZE(rep, 40);
AT(rep, data, 8);
AT(rep, id, 16);
AT(rep, qpn, 20);
AT(rep, psn, 24);
AT(rep, len, 28);
AT(rep, responder_resources, 29);
AT(rep, initiator_depth, 30);
AT(rep, target_ack_delay, 31);
AT(rep, failover_accepted, 32);
AT(rep, flow_control, 33);
AT(rep, rnr_retry_count, 34);
AT(rep, srq, 35);

SIZE(info, 32);
AT(info, status, 4);
AT(info, info, 8);
AT(info, data, 16);
AT(info, info_len, 24);
AT(info, data_len, 25);

SIZE(mra, 16);
AT(mra, id, 8);
AT(mra, len, 12);
AT(mra, timeout, 13);

SIZE(lap, 24);
AT(lap, data, 8);
AT(lap, id, 16);
AT(lap, len, 20);

SIZE(sidr_req, 40);
AT(sidr_req, timeout, 4);
AT(sidr_req, sid, 8);
AT(sidr_req, data, 16);
AT(sidr_req, path, 24);
AT(sidr_req, len, 34);
AT(sidr_req, max_cm_retries, 35);

SIZE(sidr_rep, 40);
AT(sidr_rep, qpn, 4);
AT(sidr_rep, qkey, 8);
AT(sidr_rep, status, 12);
AT(sidr_rep, info, 16);
AT(sidr_rep, data, 24);
AT(sidr_rep, info_len, 32);
AT(sidr_rep, data_len, 33);

SIZE(event_get, 32);
AT(event_get, data, 8);
AT(event_get, info, 16);
AT(event_get, data_len, 24);
AT(event_get, info_len, 25);

SIZE(req_event_resp, 168);
AT(req_event_resp, alternate_path, 64);
AT(req_event_resp, remote_ca_guid, 128);
AT(req_event_resp, remote_qkey, 136);
AT(req_event_resp, remote_qpn, 140);
AT(req_event_resp, qp_type, 144);
AT(req_event_resp, starting_psn, 148);
AT(req_event_resp, responder_resources, 152);
AT(req_event_resp, initiator_depth, 153);
AT(req_event_resp, local_cm_response_timeout, 154);
AT(req_event_resp, flow_control, 155);
AT(req_event_resp, remote_cm_response_timeout, 156);
AT(req_event_resp, retry_count, 157);
AT(req_event_resp, rnr_retry_count, 158);
AT(req_event_resp, srq, 159);
AT(req_event_resp, port, 160);

SIZE(rep_event_resp, 32);
AT(rep_event_resp, remote_qkey, 8);
AT(rep_event_resp, remote_qpn, 12);
AT(rep_event_resp, starting_psn, 16);
AT(rep_event_resp, responder_resources, 20);
AT(rep_event_resp, initiator_depth, 21);
AT(rep_event_resp, target_ack_delay, 22);
AT(rep_event_resp, failover_accepted, 23);
AT(rep_event_resp, flow_control, 24);
AT(rep_event_resp, rnr_retry_count, 25);
AT(rep_event_resp, srq, 26);

SIZE(rej_event_resp, 4);

SIZE(mra_event_resp, 4);

SIZE(lap_event_resp, 64);

SIZE(apr_event_resp, 4);

SIZE(sidr_req_event_resp, 4);
AT(sidr_req_event_resp, port, 2);

SIZE(sidr_rep_event_resp, 12);
AT(sidr_rep_event_resp, qkey, 4);
AT(sidr_rep_event_resp, qpn, 8);

SIZE(event_resp, 192);
AT(event_resp, id, 8);
AT(event_resp, event, 12);
AT(event_resp, present, 16);
AT(event_resp, u, 24);

#undef SIZE
#undef AT

#endif
