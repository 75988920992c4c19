// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Converting between path records and the path fields of a message. */
#include <rdma/ib_cache.h>
#include <rdma/opa_addr.h>

#include "mad.h"

#define CM_LID_PERMISSIVE be16_to_cpu(IB_LID_PERMISSIVE)

void cm_path_to_wire(struct sa_path_rec *path, u8 ack_delay,
		     struct cm_wire_path *wire)
{
	__be32 slid = sa_path_get_slid(path), dlid = sa_path_get_dlid(path);
	union ib_gid sgid = path->sgid, dgid = path->dgid;

	/* Omni-Path LIDs that need more than 16 bits travel inside the GIDs. */
	if (sa_path_is_opa(path) && opa_is_extended_lid(dlid, slid)) {
		sgid.global.interface_id = OPA_MAKE_ID(be32_to_cpu(slid));
		dgid.global.interface_id = OPA_MAKE_ID(be32_to_cpu(dlid));
		slid = 0;
		dlid = 0;
	}
	memcpy(wire->local_gid, &sgid, sizeof(sgid));
	memcpy(wire->remote_gid, &dgid, sizeof(dgid));

	/* Our LIDs mean nothing in another subnet. */
	wire->subnet_local = path->hop_limit <= 1;
	wire->local_lid = wire->subnet_local ? be32_to_cpu(slid) : CM_LID_PERMISSIVE;
	wire->remote_lid = wire->subnet_local ? be32_to_cpu(dlid) : CM_LID_PERMISSIVE;

	wire->flow_label = be32_to_cpu(path->flow_label);
	wire->rate = path->rate;
	wire->traffic_class = path->traffic_class;
	wire->hop_limit = path->hop_limit;
	wire->sl = path->sl;
	wire->ack_timeout = cm_time_add(cm_time_round_trip(path->packet_life_time),
					ack_delay);
}

static void cm_path_lids(const struct cm_origin *from,
			 const struct cm_wire_path *wire, struct sa_path_rec *path)
{
	struct ib_device *device = from->port->dev->ib;
	u32 dlid = wire->local_lid, slid = wire->remote_lid;
	u32 port = from->port->num;

	if (rdma_cap_opa_ah(device, port) && ib_is_opa_gid(&path->dgid)) {
		path->rec_type = SA_PATH_REC_TYPE_OPA;
		dlid = opa_get_lid_from_gid(&path->dgid);
		slid = opa_get_lid_from_gid(&path->sgid);
		/* Consumers compare this with the port's real GID. */
		if (ib_is_opa_gid(&path->sgid))
			rdma_query_gid(device, port, 0, &path->sgid);
	} else if (!wire->subnet_local) {
		/* Across a router the message has permissive LIDs, so use the packet's. */
		if (dlid == CM_LID_PERMISSIVE) {
			dlid = ib_lid_cpu16(from->wc.slid);
			path->sl = from->wc.sl;
		}
		if (slid == CM_LID_PERMISSIVE)
			slid = from->wc.dlid_path_bits;
	}
	sa_path_set_dlid(path, dlid);
	sa_path_set_slid(path, slid);
}

/* A peer's path as seen from here. On RoCE the caller adds type and MAC address. */
void cm_path_from_wire(const struct cm_origin *from,
		       const struct cm_wire_path *wire,
		       const struct cm_conn_params *params, struct sa_path_rec *path)
{
	*path = (struct sa_path_rec) {
		.rec_type = SA_PATH_REC_TYPE_IB,
		.reversible = 1,
		.pkey = cpu_to_be16(params->pkey),
		.flow_label = cpu_to_be32(wire->flow_label),
		.traffic_class = wire->traffic_class,
		.hop_limit = wire->hop_limit,
		.sl = wire->sl,
		.mtu = params->mtu,
		.mtu_selector = IB_SA_EQ,
		.rate = wire->rate,
		.rate_selector = IB_SA_EQ,
		/* Half of the ACK timeout is the best guess there is. */
		.packet_life_time = wire->ack_timeout ? wire->ack_timeout - 1 : 0,
		.packet_life_time_selector = IB_SA_EQ,
	};
	memcpy(&path->dgid, wire->local_gid, sizeof(path->dgid));
	memcpy(&path->sgid, wire->remote_gid, sizeof(path->sgid));

	if (!rdma_protocol_roce(from->port->dev->ib, from->port->num))
		cm_path_lids(from, wire, path);
}

/* Whether a REQ's alternate path is filled in. */
bool cm_path_present(const struct cm_wire_path *wire)
{
	union ib_gid gid;

	memcpy(&gid, wire->local_gid, sizeof(gid));
	return wire->local_lid || ib_is_opa_gid(&gid);
}
