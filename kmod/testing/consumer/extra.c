// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The calls that only Hawser's ib_cm has. */

#include <linux/module.h>

#include "consumer.h"

struct consumer_extra consumer_extra;

void consumer_extra_init(void)
{
	consumer_extra.create_and_listen = symbol_get(ib_cm_id_create_and_listen);
	consumer_extra.listen_match = symbol_get(ib_cm_listen_match);
	consumer_extra.get = symbol_get(ib_cm_id_get);
	consumer_extra.put = symbol_get(ib_cm_id_put);
}

void consumer_extra_exit(void)
{
	if (consumer_extra.create_and_listen)
		symbol_put(ib_cm_id_create_and_listen);
	if (consumer_extra.listen_match)
		symbol_put(ib_cm_listen_match);
	if (consumer_extra.get)
		symbol_put(ib_cm_id_get);
	if (consumer_extra.put)
		symbol_put(ib_cm_id_put);
}

/* The reference goes even on the stock module, which can only destroy. */
int consumer_ib_put(struct ib_cm_id *ib)
{
	if (consumer_extra.put)
		return consumer_extra.put(ib);
	ib_destroy_cm_id(ib);
	return -EOPNOTSUPP;
}
