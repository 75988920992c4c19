/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The transports: InfiniBand and RoCE through ib_cm, and iWARP through iw_cm. Lower
 * layers reach them only through the &struct cma_transport of an id's port.
 */
#ifndef CMA_TRANSPORT_H
#define CMA_TRANSPORT_H

#include "ip_header.h"
#include "rdma_cm/conn/conn.h"

static inline void cma_set_ib_conn(struct cma_id *id, struct ib_cm_id *conn)
{
	id->conn_id = conn->local_id;
	cma_set_conn(id, conn);
}

static inline u8 cma_ib_header_size(struct cma_id *id)
{
	return cma_family(id) == AF_IB ? 0 : CMA_IP_HEADER_SIZE;
}

/* ib_event.c */
int cma_ib_event(struct ib_cm_id *conn, const struct ib_cm_event *ev);
void cma_ib_configure(struct cma_id *id, struct ib_cm_id *conn);
void cma_ib_set_timing(struct cma_id *id);
void cma_ib_prepare_mra(struct ib_cm_id *conn);
int cma_ib_send_rtu(struct cma_id *id);

/* ib_request.c */
int cma_ib_request(struct ib_cm_id *conn, const struct ib_cm_event *ev);

/* ib.c */
extern const struct cma_transport cma_transport_ib;
extern const struct cma_transport cma_transport_roce;

/* iw.c */
extern const struct cma_transport cma_transport_iw;

#endif
