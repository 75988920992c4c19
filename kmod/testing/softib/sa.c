// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The subnet administrator: its requests and answers, and path records. */
#include "softib.h"

#define SIB_SA_RESPONSE_TIME 16

/* Under sib_lock. */
static enum sib_sa_mode sib_sa_mode;
static u32 sib_sa_delay_ms;

void sib_sa_configure(enum sib_sa_mode mode, u32 delay_ms)
{
	spin_lock_irq(&sib_lock);
	sib_sa_mode = mode;
	sib_sa_delay_ms = delay_ms;
	spin_unlock_irq(&sib_lock);
}

static u16 sib_sa_class_info(struct sib_port *asker, ib_sa_comp_mask given, void *record)
{
	struct ib_class_port_info info = {
		.base_version = IB_MGMT_BASE_VERSION,
		.class_version = IB_SA_CLASS_VERSION,
	};

	ib_set_cpi_resp_time(&info, SIB_SA_RESPONSE_TIME);
	ib_set_cpi_capmask2(&info, IB_SA_CAP_MASK2_SENDONLY_FULL_MEM_SUPPORT);
	memcpy(record, &info, sizeof(info));
	return 0;
}

/* The P_Key with which @from reaches @to, in the partition of @wanted unless that is 0. */
static u16 sib_shared_pkey(const struct sib_port *from, const struct sib_port *to, u16 wanted)
{
	int i;

	for (i = 0; i < SIB_MAX_PKEYS; i++)
		if ((!wanted || sib_pkeys_match(from->pkeys[i], wanted | SIB_PKEY_FULL)) &&
		    sib_port_match_pkey(to, from->pkeys[i]) >= 0)
			return wanted ?: from->pkeys[i];
	return 0;
}

static u16 sib_sa_path(struct sib_port *asker, ib_sa_comp_mask given, void *record)
{
	struct sa_path_rec asked = {}, path;
	struct sib_port *from, *to;
	u16 pkey = 0;

	if (!(given & (IB_SA_PATH_REC_SGID | IB_SA_PATH_REC_SLID)) ||
	    !(given & (IB_SA_PATH_REC_DGID | IB_SA_PATH_REC_DLID)))
		return SIB_SA_INCOMPLETE;

	ib_sa_unpack_path(record, &asked);
	from = given & IB_SA_PATH_REC_SGID ? sib_port_by_gid(&asked.sgid) :
					     sib_port_by_lid(be16_to_cpu(asked.ib.slid));
	to = given & IB_SA_PATH_REC_DGID ? sib_port_by_gid(&asked.dgid) :
					   sib_port_by_lid(be16_to_cpu(asked.ib.dlid));
	if (given & IB_SA_PATH_REC_PKEY)
		pkey = be16_to_cpu(asked.pkey);
	pkey = from && to && !from->dev->roce && !to->dev->roce ?
	       sib_shared_pkey(from, to, pkey) : 0;
	if (!pkey)
		return SIB_SA_NO_RECORDS;

	path = (struct sa_path_rec) {
		.rec_type = SA_PATH_REC_TYPE_IB,
		.sgid = from->gid,
		.dgid = to->gid,
		.ib.slid = cpu_to_be16(from->lid),
		.ib.dlid = cpu_to_be16(to->lid),
		.pkey = cpu_to_be16(pkey),
		.reversible = 1,
		.mtu = SIB_MTU,
		.mtu_selector = IB_SA_EQ,
		.rate = SIB_RATE,
		.rate_selector = IB_SA_EQ,
		.packet_life_time = SIB_PACKET_LIFETIME,
		.packet_life_time_selector = IB_SA_EQ,
	};
	/* A hop limit is what makes ib_core send a GRH. */
	if (sib_has(from->dev, SIB_GRH_REQUIRED) || sib_has(to->dev, SIB_GRH_REQUIRED))
		path.hop_limit = 1;
	if (given & IB_SA_PATH_REC_SERVICE_ID)
		path.service_id = asked.service_id;
	if (given & IB_SA_PATH_REC_TRAFFIC_CLASS)
		path.traffic_class = asked.traffic_class;
	/* The policy for quality of service: a class's low four bits are its service level. */
	if (given & IB_SA_PATH_REC_QOS_CLASS) {
		path.qos_class = asked.qos_class;
		path.sl = be16_to_cpu(asked.qos_class) & 0xf;
	}
	ib_sa_pack_path(&path, record);
	return 0;
}

/* A service turns the request's record into the answer's, and returns the status. */
static const struct sib_service {
	u16 attribute;
	u8 method;
	u16 (*serve)(struct sib_port *asker, ib_sa_comp_mask given, void *record);
} sib_services[] = {
	{ IB_SA_ATTR_CLASS_PORTINFO,	IB_MGMT_METHOD_GET,	sib_sa_class_info },
	{ IB_SA_ATTR_PATH_REC,		IB_MGMT_METHOD_GET,	sib_sa_path },
	{ IB_SA_ATTR_MC_MEMBER_REC,	IB_MGMT_METHOD_SET,	sib_group_join },
	{ IB_SA_ATTR_MC_MEMBER_REC,	IB_SA_METHOD_DELETE,	sib_group_leave },
};

static u16 sib_sa_serve(struct sib_port *asker, struct ib_sa_mad *mad)
{
	const struct sib_service *service;

	if (sib_sa_mode == SIB_SA_FAIL)
		return SIB_SA_NO_RESOURCES;
	if (mad->mad_hdr.class_version != IB_SA_CLASS_VERSION)
		return IB_MGMT_MAD_STATUS_BAD_VERSION;

	for (service = sib_services; service < sib_services + ARRAY_SIZE(sib_services); service++)
		if (service->attribute == be16_to_cpu(mad->mad_hdr.attr_id) &&
		    service->method == mad->mad_hdr.method)
			return service->serve(asker, mad->sa_hdr.comp_mask, mad->data);
	return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
}

static void sib_sa_answer(struct sib_port *asker, const struct sib_packet *request)
{
	struct sib_packet *answer = sib_packet_alloc(request->length);
	struct ib_sa_mad *mad;
	u16 status;

	if (!answer) {
		sib_count(SIB_NO_BUFFER, 1);
		return;
	}
	answer->slid = SIB_SA_LID;
	answer->dlid = request->slid;
	answer->sl = request->sl;
	answer->pkey = IB_DEFAULT_PKEY_FULL;
	answer->src_qp = SIB_GSI_QPN;
	answer->dest_qp = request->src_qp;
	answer->qkey = IB_QP1_QKEY;
	/* ib_core takes it for the answer only if it has a GRH as the request did. */
	answer->global = request->global;
	answer->header = request->header;
	swap(answer->header.ibgrh.sgid, answer->header.ibgrh.dgid);

	mad = memcpy(answer->data, request->data, request->length);
	if (sib_sa_mode == SIB_SA_ANSWER && mad->mad_hdr.method == IB_SA_METHOD_GET_TABLE &&
	    be16_to_cpu(mad->mad_hdr.attr_id) == IB_SA_ATTR_SERVICE_REC) {
		sib_service_answer(answer, sib_sa_delay_ms);
		return;
	}
	status = sib_sa_serve(asker, mad);
	sib_count(SIB_SA_REFUSALS, !!status);
	mad->mad_hdr.status = cpu_to_be16(status);
	/* A Set has no response of its own. */
	if (mad->mad_hdr.method == IB_MGMT_METHOD_SET)
		mad->mad_hdr.method = IB_MGMT_METHOD_GET;
	mad->mad_hdr.method |= IB_MGMT_METHOD_RESP;
	memset(&mad->rmpp_hdr, 0, sizeof(mad->rmpp_hdr));
	sib_switch_forward(answer, sib_sa_delay_ms);
}

/* Nothing waits for the acknowledgements of a table's segments. */
static bool sib_sa_is_ack(const struct ib_sa_mad *mad)
{
	return ib_get_rmpp_flags((struct ib_rmpp_hdr *)&mad->rmpp_hdr) & IB_MGMT_RMPP_FLAG_ACTIVE &&
	       mad->rmpp_hdr.rmpp_type != IB_MGMT_RMPP_TYPE_DATA;
}

void sib_sa_receive(const struct sib_packet *packet)
{
	const struct ib_mad_hdr *mad = (const void *)packet->data;

	lockdep_assert_held(&sib_lock);

	if (!sib_pkeys_match(packet->pkey, IB_DEFAULT_PKEY_FULL)) {
		sib_count(SIB_BAD_PKEY, 1);
	} else if (packet->qkey != IB_QP1_QKEY) {
		sib_count(SIB_BAD_QKEY, 1);
	} else if (packet->dest_qp != SIB_GSI_QPN || packet->length != sizeof(struct ib_sa_mad) ||
		   mad->mgmt_class != IB_MGMT_CLASS_SUBN_ADM ||
		   (mad->method & IB_MGMT_METHOD_RESP)) {
		sib_count(SIB_NO_QP, 1);
	} else if (!sib_sa_is_ack((const void *)mad)) {
		sib_count(SIB_SA_REQUESTS, 1);
		sib_count(SIB_SA_PATH_QUERIES, be16_to_cpu(mad->attr_id) == IB_SA_ATTR_PATH_REC);
		/* Requests are never delayed, so the port is still there. */
		if (sib_sa_mode != SIB_SA_SILENT)
			sib_sa_answer(sib_port_by_lid(packet->slid), packet);
	}
}
