// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The list of the contexts that a removal has to close. */
#include "iucm.h"

/* From here on, removal closes the context, and waits for its mutex to do so. */
int iucm_attach(struct iucm_ctx *ctx, struct iucm_device *dev)
{
	int ret = -ENXIO;

	spin_lock(&dev->lock);
	if (!dev->gone) {
		ctx->dev = dev;
		list_add_tail(&ctx->item, &dev->contexts);
		ret = 0;
	}
	spin_unlock(&dev->lock);
	return ret;
}

/* Whoever closes a context has its file open or is the removal, so @dev is there. */
void iucm_detach(struct iucm_ctx *ctx)
{
	lockdep_assert_held(&ctx->ucm.mutex);
	if (!ctx->dev)
		return;

	spin_lock(&ctx->dev->lock);
	list_del_init(&ctx->item);
	spin_unlock(&ctx->dev->lock);
}
